import type { StateCounts } from "@tabwatch/protocol";
import type { Finding } from "./history.ts";

/** Sums over all rooms, updated with each change so that reading them costs nothing. */
export class Totals {
  /** Tabs that are not gone. */
  readonly openTabs: StateCounts = {};
  openTabCount = 0;
  missingRooms = 0;
  pendingArgsBytes = 0;

  countTab({ state, gone }: Finding, change: 1 | -1) {
    if (gone) return;
    this.openTabs[state] = (this.openTabs[state] ?? 0) + change;
    this.openTabCount += change;
  }
}
