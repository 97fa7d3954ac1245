// What became of each close. `tab.closing` decides the end, and this keeps the account of it for those who asked.
// Closes that are pending together share one time and one end.

import { keptCloses } from "@tabwatch/protocol";
import type { Close, Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";

export const isPending = ({ outcome }: Close) => outcome === "pending";

/** Adds a close, or replaces the one with its id. The oldest settled close makes room. */
export function recordClose(world: World, tab: Tab, close: Close) {
  const others = tab.closes.filter(({ id }) => id !== close.id);
  const oldest = others.length < keptCloses ? undefined : others.find((other) => !isPending(other));
  world.edit(tab, "immediate").closes = [...others.filter((other) => other !== oldest), close];
}

export function settleCloses(
  world: World,
  tab: Tab,
  outcome: Close["outcome"],
  reason: string | null,
  settled = tab.closes.filter(isPending),
) {
  if (settled.length === 0) return;
  world.edit(tab, "immediate").closes = tab.closes.map((close) =>
    settled.includes(close) ? { ...close, outcome, reason } : close,
  );
}

/** Settles the closes that nothing is left to carry out. The reconciler calls it after `advanceEnding`. */
export function reviewCloses(world: World, tab: Tab) {
  if (tab.closes.length === 0) return;
  const { state, gone } = tab.verdict;
  if (state === "ended") settleCloses(world, tab, "ended", null);
  else if (gone) settleCloses(world, tab, "gone", state);
  // The load that was told to end has been replaced, and never said that it had ended.
  else if (!tab.closing && !tab.ending) settleCloses(world, tab, "declined", "load");
}
