// Real writers and engines on a simulated clock, which share a lease and a store in memory.
import { expect, test } from "bun:test";
import { leaseMs, leaseRenewMs, leaseTrustMs } from "@tabwatch/protocol";
import { databaseAway, testParts } from "../engine/testing/test-engine.ts";
import { MemoryLeases } from "./testing/memory-leases.ts";
import { Writer } from "./writer.ts";

function startCluster() {
  const parts = testParts();
  const { clock, store } = parts;
  const endedSessions = new Set();
  const sessionOf = (id) => (endedSessions.has(id) ? null : 1);
  const leases = new MemoryLeases({ store, wallTime: () => clock.wallTime(), sessionOf });

  async function start(id, takeover = false) {
    const process = { id, cutOff: false, closedSockets: 0 };
    const hooks = { carryOut() {}, journalAt() {}, closeSockets: async () => process.closedSockets++ };
    const query = async (statement) => (process.cutOff ? Promise.reject(databaseAway()) : statement());
    const storeOf = (rooms) => store.of({ rooms, holder: id });
    const own = { ...parts, id, leases: leases.of(id, query), storeOf, close: async () => {} };
    process.writer = new Writer(own, { takeover, writers: 1, maxTabs: 10 }, hooks);
    process.writer.start();
    await clock.advance();
    return process;
  }

  /** Each writer's id, and "gap" where the journal says that something may be missing. */
  const history = () =>
    store.events.flatMap(({ kind, data }) => (kind === "journal-gap" ? "gap" : (data.writer ?? [])));
  return { clock, store, endedSessions, start, history };
}

const fencesOf = (...processes) => processes.map(({ writer }) => writer.readyFence);

test("the first process writes, and a second stands by for as long as the first renews", async () => {
  const { start, clock, history } = startCluster();
  const [first, second] = [await start("first"), await start("second")];
  await clock.advance(3 * leaseMs);
  expect([fencesOf(first, second), history()]).toEqual([[1, null], ["first"]]);
});

test("a writer that is cut off stops deciding before a standby takes over, and gives up when it is back", async () => {
  const { start, clock, history } = startCluster();
  const [first, second] = [await start("first"), await start("second")];
  first.cutOff = true;
  await clock.advance(leaseTrustMs);
  expect(fencesOf(first, second)).toEqual([null, null]);
  await clock.advance(leaseRenewMs);
  first.cutOff = false;
  await clock.advance(leaseRenewMs);
  expect([fencesOf(first, second), first.closedSockets]).toEqual([[null, 2], 1]);
  expect(history()).toEqual(["first", "second", "gap"]);
});

test("a standby does not wait for the lease to expire once the writer's session has ended", async () => {
  const { start, clock, endedSessions } = startCluster();
  const [first, second] = [await start("first"), await start("second")];
  first.cutOff = true;
  endedSessions.add("first");
  await clock.advance(leaseRenewMs);
  expect(second.writer.readyFence).toBe(2);
});

test("after an outage that hit both, the writer keeps the lease", async () => {
  const { start, clock, history } = startCluster();
  const [first, second] = [await start("first"), await start("second")];
  first.cutOff = second.cutOff = true;
  await clock.advance(2 * leaseMs);
  second.cutOff = false;
  await clock.advance(leaseRenewMs);
  first.cutOff = false;
  await clock.advance(leaseMs);
  expect([fencesOf(first, second), history().includes("second")]).toEqual([[1, null], false]);
});

test("a process that asks for a takeover is handed the lease, with no gap", async () => {
  const { start, clock, history } = startCluster();
  const processes = [await start("first"), await start("bystander"), await start("asker", true)];
  await clock.advance(2 * leaseRenewMs);
  expect([fencesOf(...processes), history()]).toEqual([
    [null, null, 2],
    ["first", "asker"],
  ]);
});

test.each([
  [false, ["first", "second"]],
  [true, ["first", "second", "gap"]],
])("a writer that stops leaves a gap only if its last writes failed (%p)", async (failing, expected) => {
  const { start, clock, store, history } = startCluster();
  const [first] = [await start("first"), await start("second")];
  store.away = failing;
  first.writer.engine.step((presence, now) => presence.note("app-event", { name: "last" }, now));
  const stopped = first.writer.stop();
  await clock.advance(leaseMs - leaseRenewMs);
  await stopped;
  store.away = false;
  await clock.advance(leaseMs);
  expect([history(), store.kinds.includes("app-event")]).toEqual([expected, !failing]);
});

test("a batch that is out of turn under a lease that nobody took means lost writes, though `seq` has moved on", async () => {
  const { start, clock, store } = startCluster();
  const first = await start("first");
  store.head = { fence: 1, batch: 0, seq: 1000 };
  first.writer.engine.step((presence, now) => presence.note("app-event", { name: "next" }, now));
  await clock.advance(2 * leaseRenewMs);
  expect(store.events.at(-1).data.because).toContain("has lost writes");
});

test("a writer whose database has lost acknowledged writes starts again, and journals a gap", async () => {
  const { start, clock, store, history } = startCluster();
  const first = await start("first");
  store.head = { fence: 1, batch: 0, seq: 0 };
  store.events.length = 0;
  await clock.advance(2 * leaseRenewMs);
  expect([first.writer.readyFence, history()]).toEqual([2, ["first", "gap"]]);
  expect(store.events.at(-1).data.because).toContain("has lost writes");
});
