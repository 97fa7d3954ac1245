// Tells the tabs with `peers` in their token who else is in their room. A change only asks for a turn. A turn reads the
// room once and tells a bounded number of tabs, those that have waited longest first.

import { maxPeerBytesPerTurn, maxPeerFramesPerTurn, maxPeers, maxPeersBytes, peersMs } from "@tabwatch/protocol";
import type { Audience, PeerEntry, PeerListing, Room, Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import type { Wakeup } from "../util/wakeup.ts";
import { isTroubled } from "../verdicts/judge.ts";
import { leaderOf } from "./election.ts";

const nobody: PeerListing = { entries: [], count: 0 };
const utf8 = new TextEncoder();

export const maySeePeers = (tab: Tab) => tab.grant.can.includes("peers");

/** Updates this tab's place in its room's audience, and notes whether the tab has changed. */
export function notePeer(world: World, tab: Tab) {
  const { home: room, socket } = tab;
  const sees = socket !== null && maySeePeers(tab);
  if (!sees && !room.audience) return;
  const audience = room.audience ?? {
    members: new Map(),
    waiting: new Set(),
    listing: nobody,
    stale: true,
    term: room.term,
    turnAt: Infinity,
  };
  world.editRoom(room, "quiet").audience = audience;
  const member = audience.members.get(tab);
  const changed = world.changes.tabs.has(tab);

  if (sees) {
    if (member?.socket !== socket.id) audience.members.set(tab, { socket: socket.id, told: null });
    if (changed || member?.socket !== socket.id) audience.waiting.add(tab);
  } else if (member) {
    // Its token was renewed without `peers`.
    if (member.socket === socket?.id) world.tell(tab, { t: "peers", peers: [], count: 0 });
    audience.members.delete(tab);
    audience.waiting.delete(tab);
    if (audience.members.size === 0) world.editRoom(room, "quiet").audience = null;
  }
  audience.stale ||= changed;
  if (audience.stale || audience.waiting.size > 0) world.touchRoom(room);
}

/** The leader and the first of the rest. It holds one more than a tab is told, since each leaves itself out. */
function list(room: Room, previous: PeerListing): PeerListing {
  const leader = leaderOf(room);
  const first: Tab[] = [];
  let count = 0;
  for (const tab of room.tabs.values()) {
    if (tab.verdict.gone) continue;
    count++;
    if (tab !== leader && first.length <= maxPeers) first.push(tab);
  }
  first.sort((a, b) => a.createdStamp - b.createdStamp);
  if (leader && !leader.verdict.gone) first.unshift(leader);

  const known = new Map(previous.entries.map((entry) => [entry.json, entry]));
  const entries: PeerEntry[] = [];
  let bytes = "[".length;
  for (const tab of first.slice(0, maxPeers + 1)) {
    const { id, verdict, grant, load } = tab;
    const peer = { id, state: verdict.state, leader: tab === leader, user: grant.user, labels: load.labels };
    const json = JSON.stringify(peer);
    const entry = known.get(json) ?? { peer, json, bytes: utf8.encode(`${json},`).length };
    bytes += entry.bytes;
    if (bytes > maxPeersBytes) break;
    entries.push(entry);
  }
  const listing = { entries, count };
  return isSame(listing, previous) ? previous : listing;
}

const isSame = (a: PeerListing, b: PeerListing) =>
  a.count === b.count && a.entries.length === b.entries.length && a.entries.every((entry, i) => entry === b.entries[i]);

const seenBy = (tab: Tab, { entries, count }: PeerListing): PeerListing => ({
  entries: entries.filter(({ peer }) => peer.id !== tab.id).slice(0, maxPeers),
  count: count - 1,
});

function takeTurn(world: World, room: Room, audience: Audience) {
  const { members, waiting } = audience;
  const listing = audience.stale ? list(room, audience.listing) : audience.listing;
  if (listing !== audience.listing) for (const tab of members.keys()) waiting.add(tab);
  Object.assign(audience, { listing, stale: false, term: room.term });

  let frames = 0;
  let bytes = 0;
  for (const tab of waiting) {
    if (frames >= maxPeerFramesPerTurn || bytes >= maxPeerBytesPerTurn) return;
    waiting.delete(tab);
    const member = members.get(tab);
    // Frames would pile up for a page that is not reading. Its recovery is a change, which puts it back in the queue.
    if (!member || member.told === listing || isTroubled(tab.verdict.state)) continue;
    const before = member.told && seenBy(tab, member.told);
    const next = seenBy(tab, listing);
    member.told = listing;
    if (before && isSame(before, next)) continue;
    const peers = next.entries.map((entry) => {
      const index = before?.entries.indexOf(entry) ?? -1;
      if (index === -1) bytes += entry.bytes;
      return index === -1 ? entry.peer : index;
    });
    frames++;
    world.tell(tab, { t: "peers", peers, count: next.count });
  }
}

export function tellPeers(world: World, room: Room, wakeup: Wakeup) {
  const { audience } = room;
  if (!audience) return;
  audience.stale ||= audience.term !== room.term;
  if (world.now >= audience.turnAt) {
    audience.turnAt = Infinity;
    takeTurn(world, room, audience);
  }
  if (!audience.stale && audience.waiting.size === 0) return;
  audience.turnAt = Math.min(audience.turnAt, world.now + peersMs);
  wakeup.schedule(audience.turnAt);
}
