import type { TabState } from "@tabwatch/api";
import { stateTones } from "@tabwatch/model";
import type { Query } from "./model.ts";

export const statesWorstFirst = Object.keys(stateTones) as TabState[];
const alwaysGone: TabState[] = ["crashed", "vanished", "closed", "ended"];

/** Null is any state. A room is found by its open tabs only. */
export const stateChoices = ({ screen }: Query) => [
  null,
  ...statesWorstFirst.filter((state) => screen !== "rooms" || !alwaysGone.includes(state)),
];
