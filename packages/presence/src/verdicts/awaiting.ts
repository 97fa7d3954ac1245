// Tabs that still have the state that they had before the server was away, and have not been heard since.

import { liveStates } from "@tabwatch/protocol";
import type { Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import type { TabRecord } from "../stored/records.ts";

/** `stored` may be a commit behind `tab`. A departure and `not-returned` are verdicts of their own. */
export const awaitsReturn = (tab: Tab | undefined, { verdict, load }: Tab | TabRecord) =>
  tab?.load.awaited === true && !verdict.gone && !load.departure && verdict.cause !== "not-returned";

/** Those whose state alone would pass them for live. */
export function awaitedTabs(world: World, rooms?: string[]) {
  const tabs = rooms?.flatMap((room) => [...(world.rooms.get(room)?.tabs.values() ?? [])]) ?? [...world.tabs()];
  return tabs
    .filter((tab) => awaitsReturn(tab, tab) && liveStates.includes(tab.verdict.state))
    .map(({ room, id, verdict }) => ({ room, id, state: verdict.state }));
}
