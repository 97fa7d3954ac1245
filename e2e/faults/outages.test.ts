import { expect, test } from "bun:test";
import { drainMs, leaseRenewMs } from "@tabwatch/protocol";
import { RawTab } from "../support/raw-tab.ts";
import { Replica } from "../support/replica.ts";
import { useSuite } from "../support/suite.ts";
import { until } from "../support/wait.ts";
import { startAnswerTrap } from "./answer-trap.ts";
import { startBreakableDatabase, throughPort, wiredDatabase } from "./database.ts";
import { startPair } from "./pair.ts";

const suite = useSuite();
const room = "office";
const restarting = { code: 1012, reason: "server restarting" };

const join = async ({ api, url }) => RawTab.join(url, room, await api.token(room));
const writersOf = async ({ api }) => (await api.events({ kind: "writer-changed" })).map(({ data }) => data.clean);

test.concurrent("a writer that TABWATCH_TAKEOVER displaced stays a standby, even if it has that setting", async () => {
  const url = await suite.cluster.createDatabase();
  await using first = await new Replica(url, { TABWATCH_TAKEOVER: "1" }).untilHealth("ready");
  const tab = await join(first);
  await using second = await new Replica(url, { TABWATCH_TAKEOVER: "1" }).untilHealth("ready");
  expect(await tab.untilClosed()).toEqual(restarting);

  await Bun.sleep(3 * leaseRenewMs);
  expect([await first.health(), await second.health()]).toEqual(["standby", "ready"]);
  expect(await writersOf(second)).toEqual([true, true]);
});

test.concurrent("TABWATCH_TAKEOVER gets the lease even from a writer that cannot flush its journal", async () => {
  const url = await suite.cluster.createDatabase();
  using trap = await startAnswerTrap(Number(new URL(url).port));
  await using pair = await startPair(throughPort(url, trap.port), url);
  await pair.standby.stop();
  const tab = await join(pair.writer);
  const lost = trap.loseNextAnswer("silence");
  tab.send({ t: "emit", n: 1, name: "stuck" });
  await lost;

  pair.standby.start({ TABWATCH_TAKEOVER: "1" });
  await pair.standby.untilHealth("ready");
  expect(await pair.writer.health()).toBe("standby");
});

test.concurrent("a deposed writer closes with 1012, and neither stores nor acknowledges what waited", async () => {
  await using pair = await startPair(await suite.cluster.createDatabase());
  const { writer, standby } = pair;
  const tab = await join(writer);
  writer.process.signal("SIGSTOP");
  await standby.untilHealth("ready");
  tab.send({ t: "emit", n: 1, name: "late" });
  writer.process.signal("SIGCONT");

  expect(await tab.untilClosed()).toEqual(restarting);
  await writer.untilHealth("standby");
  expect(tab.frames.map(({ t }) => t)).not.toContain("emitted");
  expect(await standby.api.events({ kind: "app-event" })).toEqual([]);
});

test.concurrent("what is seen while the database is stopped is written when it returns, with no gap", async () => {
  await using database = await startBreakableDatabase();
  await using pair = await startPair(database.url);
  const { writer } = pair;
  const [staying, leaving] = [await join(writer), await join(writer)];
  await database.stop();
  await staying.untilFrame("paused");
  expect(await writer.health()).toBe("standby");
  staying.send({ t: "emit", n: 1, name: "meanwhile" });
  leaving.send({ t: "goodbye", cause: "goodbye" });

  await database.start();
  await staying.untilFrame("emitted");
  await writer.api.untilTab(room, leaving.id, { state: "closed" });
  expect(await writer.api.events({ kind: "app-event" })).toMatchObject([{ data: { name: "meanwhile" } }]);
  expect(await writer.api.events({ kind: "journal-gap" })).toEqual([]);
  expect([staying.closed, await writersOf(writer)]).toEqual([null, [true]]);
});

test.concurrent("what a writer saw while cut off is told to no caller, and is a journal-gap once another has taken over", async () => {
  using database = await wiredDatabase(suite.cluster);
  await using pair = await startPair(database.wiredUrl, database.url);
  const tab = await join(pair.writer);
  tab.send({ t: "handlers", handlers: [{ name: "work" }], started: [] });
  const commands = `/api/rooms/${room}/commands`;
  const waiting = pair.writer.api.json("POST", commands, { name: "work", id: "a" });
  await tab.untilFrame("offer");
  await pair.writer.api.json("GET", `${commands}/a`);
  // Just after a renewal, so that none is on its way and lands later than the loss.
  const renewedAt = async () => `${await suite.cluster.psql(database.url, "select renewed_at from tabwatch.leases")}`;
  const earlier = await renewedAt();
  await until("a renewal", async () => (await renewedAt()) !== earlier);
  database.hold();
  const lostAt = Date.now();
  tab.send({ t: "emit", n: 1, name: "lost" });
  tab.send({ t: "accept", id: "a" });
  // Its start was never committed, so the page was never told to go.
  expect(await waiting).toMatchObject({ outcome: "pending", because: expect.not.stringContaining("running") });
  await pair.standby.untilHealth("ready");
  database.release();

  expect(await tab.untilClosed()).toEqual(restarting);
  const { data } = await pair.standby.api.untilEvent(room, { kind: "journal-gap" });
  expect(Date.parse(data.since)).toBeLessThanOrEqual(lostAt);
  expect(await pair.standby.api.events({ kind: "app-event" })).toEqual([]);
});

test.concurrent.each(["stop", "freeze"])("a drain ends in time after the database's %s", async (fault) => {
  await using database = await startBreakableDatabase();
  await using pair = await startPair(database.url);
  const tab = await join(pair.writer);
  await database[fault]();
  tab.send({ t: "emit", n: 1, name: "unwritten" });

  const codes = Promise.all([pair.writer.stop(), pair.standby.stop()]);
  expect(await Promise.race([codes, Bun.sleep(drainMs)])).toEqual([0, 0]);
  expect(await tab.untilClosed()).toEqual(restarting);

  database.thaw();
  await database.start();
  pair.standby.start();
  await pair.standby.untilHealth("ready");
  await pair.standby.api.untilEvent(room, { kind: "journal-gap" });
});

test.concurrent("a process that is drained while it starts exits with 0, and never takes the lease", async () => {
  using database = await wiredDatabase(suite.cluster);
  database.hold();
  await using drained = await new Replica(database.wiredUrl).untilHealth("starting");
  const exited = drained.stop();
  database.release();
  expect(await exited).toBe(0);

  await using next = await new Replica(database.url).untilHealth("ready");
  expect(await suite.cluster.psql(next.databaseUrl, "select fence from tabwatch.leases")).toEqual([["1"]]);
});
