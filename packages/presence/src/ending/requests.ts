// What operators ask: to close a tab, to take that back, and to end a room.

import { endMs, isHealthy, type RoomEnding } from "@tabwatch/protocol";
import type { Tab } from "../state/model.ts";
import type { Denial } from "../state/requests.ts";
import type { World } from "../state/world.ts";
import { iso } from "../util/stamps.ts";
import { orderEnd, silenceOf } from "./offers.ts";
import { closesAt } from "./schedule.ts";

export const noSuchTab = (room: string, id: string): Denial => ({
  code: "not-found",
  message: `Room ${room} has no tab ${id}.`,
});

const tooLate = ({ id, verdict }: Tab): Denial => ({
  code: "conflict",
  message: verdict.gone
    ? `Tab ${id} is already gone: it is ${verdict.state}.`
    : `Tab ${id} has already been told to end.`,
});

/** Closing it again changes no time, and can only add force. */
export function closeTab(world: World, tab: Tab, force: boolean): { closesAt: string } | Denial {
  if (tab.verdict.gone) return tooLate(tab);
  const known = tab.closing;
  const closing = { force: force || known?.force === true };
  if (!known) world.editLifetime(tab, "quiet").closingAt = world.now;
  const answer = { closesAt: iso(Math.round(closesAt(world, tab, closing) + world.stampOffset)) };
  if (known?.force !== closing.force) world.journal("close-scheduled", tab.room, tab.id, { ...answer, ...closing });
  world.edit(tab).closing = closing;
  return answer;
}

/** An end that the page has been told of is out of reach. Should the page take it back, no close follows. */
export function restore(world: World, tab: Tab): Denial | null {
  if (tab.closing) {
    world.journal("close-cancelled", tab.room, tab.id, {});
    world.edit(tab).closing = null;
  }
  return tab.verdict.gone || tab.ending ? tooLate(tab) : null;
}

/** Gives the ids of the tabs that it asks. */
export function endRoom(world: World, room: string, force: boolean) {
  const tabs = [...(world.rooms.get(room)?.tabs.values() ?? [])].filter(({ verdict }) => !verdict.gone);
  for (const tab of tabs) {
    const lifetime = world.editLifetime(tab, "transient");
    lifetime.declined = null;
    if (force) orderEnd(world, tab, "room-ended", true);
    // In the middle of a reload, it is the next load that has to be asked.
    if (!tab.ending || tab.load.departure?.kind === "goodbye") lifetime.demandUntil = world.now + endMs;
  }
  return tabs.map(({ id }) => id);
}

/** A healthy page that has been told to end is running its handlers, and has not declined. */
function whyOpen(tab: Tab) {
  const why = silenceOf(tab);
  return tab.ending && why !== "blocked" && isHealthy(why) ? "ending" : why;
}

/** What has come of it so far, and whether any tab may still answer. */
export function roomEnding(world: World, room: string, ids: string[]) {
  const answer: RoomEnding = { acknowledged: [], declined: [], silent: [], reasons: {} };
  let open = false;
  for (const id of ids) {
    const tab = world.tab(room, id);
    const { declined = null, demandUntil = null } = tab?.lifetime ?? {};
    if (tab?.verdict.state === "ended") {
      answer.acknowledged.push(id);
      continue;
    }
    (declined?.answered ? answer.declined : answer.silent).push(id);
    answer.reasons[id] = declined?.answered ? declined.why : tab ? whyOpen(tab) : "gone";
    open ||= demandUntil !== null || !!tab?.ending;
  }
  return { answer, open };
}
