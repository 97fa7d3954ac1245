// Which process should own each shard. Every process works it out from the same rows, so none has to tell another.
import { crowdTabs } from "@tabwatch/protocol";
import { type ClusterState, isExpired, type LeaseState, type Member } from "./lease.ts";

/** The lowest setting counts. So the rooms are never spread beside a replica that cannot take part. */
export const wantedWriters = (members: Member[], own: number) =>
  Math.min(own, ...members.map(({ writers }) => writers));

/** The oldest processes write, except that one which asks for a takeover goes before all older ones. */
export function chooseWriters(members: Member[], count: number) {
  const available = members.filter((member) => member.available);
  const ranked = [
    ...available.filter(({ takeover }) => takeover).reverse(),
    ...available.filter((one) => !one.takeover),
  ];
  return ranked.slice(0, count).map(({ id }) => id);
}

/** The writer for each shard. Their shares differ by one at most, and no more shards move than must. */
export function place(holders: (string | null)[], writers: string[]) {
  const held = (writer: string) => holders.filter((holder) => holder === writer).length;
  const byHeld = writers.toSorted((a, b) => held(b) - held(a));
  const room = new Map(byHeld.map((writer, rank) => [writer, Math.ceil((holders.length - rank) / writers.length)]));
  const claim = (writer: string | null | undefined) => {
    if (!writer || !room.get(writer)) return null;
    room.set(writer, (room.get(writer) as number) - 1);
    return writer;
  };
  return holders.map(claim).map((kept) => kept ?? claim(writers.find((writer) => room.get(writer))));
}

export const isServed = (lease: LeaseState) => lease.holder !== null && !lease.orphaned && !isExpired(lease);

/** Whether a crowd of these shards' tabs is still on its way back from their last moves. */
export const awaitsCrowd = (shards: { returningTabs?: number }[]) =>
  shards.reduce((sum, { returningTabs = 0 }) => sum + returningTabs, 0) >= 2 * crowdTabs;

/**
 * The one shard that its holder should let go of now, if any. A move waits until every shard is served, and until the
 * tabs of the last ones are back, so that it goes as fast as the next owner can take them. A process that is stopping goes first.
 */
export function nextMove({ shards, members }: ClusterState, placed: (string | null)[]) {
  if (!shards.every(isServed) || awaitsCrowd(shards)) return undefined;
  const misplaced = shards.filter(({ holder }, shard) => placed[shard] && placed[shard] !== holder);
  const ofLeaver = misplaced.find(({ holder }) => members.some(({ id, available }) => id === holder && !available));
  return ofLeaver ?? misplaced[0];
}
