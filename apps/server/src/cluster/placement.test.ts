import { expect, test } from "bun:test";
import { shardCount } from "@tabwatch/protocol";
import { chooseWriters, nextMove, place, wantedWriters } from "./placement.ts";

const member = (id, more = {}) => ({ id, writers: 3, takeover: false, available: true, ...more });
const names = (count) => Array.from({ length: count }, (_, index) => `w${index}`);
const free = Array(shardCount).fill(null);
const sharesOf = (holders) => Object.values(Object.groupBy(holders, String)).map(({ length }) => length);
const moved = (before, after) => before.filter((holder, shard) => holder !== after[shard]).length;

test("the lowest setting counts", () => {
  expect(wantedWriters([member("a"), member("b", { writers: 1 })], 3)).toBe(1);
  expect(wantedWriters([member("a")], 2)).toBe(2);
});

test("the oldest available processes write, unless a newer one asks for a takeover", () => {
  const members = [member("a"), member("b", { available: false }), member("c"), member("d")];
  expect(chooseWriters(members, 2)).toEqual(["a", "c"]);
  expect(chooseWriters([...members, member("e", { takeover: true })], 2)).toEqual(["e", "a"]);
});

test.each(Array.from({ length: shardCount - 1 }, (_, index) => index + 1))(
  "one writer more than %d gets an even share, and only its shards move",
  (count) => {
    const before = place(free, names(count));
    const after = place(before, names(count + 1));
    const shares = sharesOf(after);
    expect([shares.length, Math.max(...shares) - Math.min(...shares) <= 1]).toEqual([count + 1, true]);
    expect(moved(before, after)).toBe(after.filter((holder) => holder === `w${count}`).length);
    expect(moved(after, place(after, names(count + 1)))).toBe(0);
  },
);

test("a replacement gets just the shards of the writer that has left", () => {
  const before = place(free, ["a", "b", "c"]);
  expect(place(before, ["b", "c", "d"])).toEqual(before.map((holder) => (holder === "a" ? "d" : holder)));
});

test("a move waits until every shard is served and a crowd is back, and a stopping holder goes first", () => {
  const lease = (rooms, holder, more) => ({ rooms, holder, ageMs: 0, returningTabs: 0, orphaned: false, ...more });
  const moveWith = (first, available = true) => {
    const shards = [lease(0, "a", first), lease(1, "a"), lease(2, "b")];
    return nextMove({ shards, members: [member("a"), member("b", { available })] }, ["a", "c", "c"])?.rooms;
  };
  expect([moveWith(), moveWith({ returningTabs: 10 }), moveWith({}, false)]).toEqual([1, 1, 2]);
  for (const first of [{ holder: null }, { orphaned: true }, { returningTabs: 1000 }])
    expect([moveWith(first), moveWith(first, false)]).toEqual([undefined, undefined]);
});
