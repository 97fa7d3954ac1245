// How a stopping writer hands its shards to a spare. The writers are real, on a simulated clock.
import { expect, test } from "bun:test";
import { crowdMs, crowdTabs, leaseMs, leaseRenewMs, membershipRenewMs, shardCount } from "@tabwatch/protocol";
import { shardOf } from "../db/shards.ts";
import { databaseAway, testParts } from "../engine/testing/test-engine.ts";
import { MemoryLeases } from "./testing/memory-leases.ts";
import { Writer } from "./writer.ts";

const grant = { user: null, can: ["lead"], tokenId: null, issuedStamp: 0, expiresStamp: null };

async function startCluster() {
  const { siblings: _, ...parts } = testParts();
  const { clock, store } = parts;
  const leases = new MemoryLeases({ store, wallTime: () => clock.wallTime(), sessionOf: () => 1 });
  const database = { away: false };
  const query = async (statement) => (database.away ? Promise.reject(databaseAway()) : statement());
  const settings = { takeover: false, writers: 2, maxTabs: 1000 };
  const [leaver, , spare] = ["leaver", "other", "spare"].map((id, started) => {
    const join = () => leases.join(id, settings, started);
    join();
    clock.setInterval(join, membershipRenewMs);
    const own = { ...parts, id, leases: leases.of(id, query), storeOf: (rooms) => store.of({ rooms, holder: id }) };
    const writer = new Writer(own, settings, { carryOut() {}, journalAt() {}, closeSockets: async () => {} });
    writer.start();
    return writer;
  });
  await clock.advance(2 * leaseMs);

  const shardsOf = (writer) => writer.engines.flatMap(({ rooms }) => (rooms === "none" ? [] : rooms));
  let room = "room";
  while (shardOf(room) !== Math.min(...shardsOf(leaver))) room += "+";
  function connectCrowd(writer) {
    for (let socket = 1; socket <= 3 * crowdTabs; socket++) {
      const greeting = { socket, transport: "websocket", hello: { seq: clock.now() }, grant, spareId: "" };
      const sender = { room, tab: `tab-${socket}`, load: `load-${socket}`, secretHash: "" };
      const request = { ...sender, arrival: {}, status: {}, browser: null, grant, greeting };
      writer.engineFor(room).step((presence, now) => presence.arrive(request, now));
    }
  }
  connectCrowd(leaver);
  const left = leaver.leave();
  return { clock, leases, database, left, returnCrowd: () => connectCrowd(spare), moved: () => shardsOf(spare).length };
}

test("the next shard moves as soon as the last one's crowd is back, and no sooner", async () => {
  const { clock, leases, moved, returnCrowd } = await startCluster();
  await clock.advance(crowdMs / 2);
  expect(moved()).toBe(1);
  const renewedAt = () => leases.read().shards.find(({ holder }) => holder === "spare").renewedAt;
  for (const last = renewedAt(); renewedAt() === last; ) await clock.advance(10);
  returnCrowd();
  await clock.advance(leaseRenewMs / 2);
  expect(moved()).toBeGreaterThan(1);
});

test("a crowd that does not come back holds the moves up only for a while", async () => {
  const { clock, moved, left } = await startCluster();
  await clock.advance(3 * crowdMs);
  expect([moved(), Bun.peek.status(left)]).toEqual([shardCount / 2, "fulfilled"]);
});

test("a writer that has lost its database does not wait out its time to leave", async () => {
  const { clock, database, left } = await startCluster();
  await clock.advance(1000);
  database.away = true;
  await clock.advance(leaseMs - 500);
  expect(Bun.peek.status(left)).toBe("pending");
  await clock.advance(1000);
  expect(Bun.peek.status(left)).toBe("fulfilled");
});
