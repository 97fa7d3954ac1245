import { openStates, statesWorstFirst } from "@tabwatch/view-model";
import type { Query } from "./model.ts";

/** Null is any state. A room is found by its open tabs only. */
export const stateChoices = ({ screen }: Query) => [null, ...(screen === "rooms" ? openStates : statesWorstFirst)];
