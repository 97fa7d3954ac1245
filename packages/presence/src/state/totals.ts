import type { StateCounts } from "@tabwatch/protocol";
import type { Finding } from "./model.ts";

/** Sums over all rooms, kept up with each change so that reading them costs nothing. */
export class Totals {
  /** Tabs that are not gone. */
  readonly openTabs: StateCounts = {};
  missingRooms = 0;
  pendingArgsBytes = 0;

  countTab({ state, gone }: Finding, change: 1 | -1) {
    if (!gone) this.openTabs[state] = (this.openTabs[state] ?? 0) + change;
  }
}
