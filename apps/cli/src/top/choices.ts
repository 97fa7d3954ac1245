import type { TabState } from "@tabwatch/api";
import { goneStates, stateTones } from "@tabwatch/model";
import type { Query } from "./model.ts";

export const statesWorstFirst = Object.keys(stateTones) as TabState[];

/** Null is any state. A room is found by its open tabs only. */
export const stateChoices = ({ screen }: Query) => [
  null,
  ...statesWorstFirst.filter((state) => screen !== "rooms" || !goneStates.includes(state)),
];
