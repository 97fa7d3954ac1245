// A database that answers, but not as it should: read-only, locked, slow, or with settings of its own.
import { expect, test } from "bun:test";
import { sql } from "drizzle-orm";
import postgres from "postgres";
import { Database } from "../../apps/server/src/db/database.ts";
import { recover } from "../../apps/server/src/engine/postgres/read.ts";
import { startCluster } from "../support/postgres.ts";
import { RawTab } from "../support/raw-tab.ts";
import { Server } from "../support/server.ts";
import { useSuite } from "../support/suite.ts";
import { until } from "../support/wait.ts";

const suite = useSuite();
const alter = (url, change) =>
  suite.cluster.psql(suite.server.databaseUrl, `alter database ${new URL(url).pathname.slice(1)} ${change}`);
const sessionsOf = (url) =>
  `from pg_stat_activity where datname = '${new URL(url).pathname.slice(1)}' and application_name = 'tabwatch'`;

test("a server that has met a read-only database finds it writable again", async () => {
  const url = await suite.cluster.createDatabase();
  await using server = await Server.start(url);
  const tab = await RawTab.join(server.url, "office", await server.api.token("office"));
  await alter(url, "set default_transaction_read_only = on");
  await suite.cluster.psql(suite.server.databaseUrl, `select pg_terminate_backend(pid) ${sessionsOf(url)}`);
  tab.send({ t: "emit", n: 1, name: "saved" });
  await server.process.until("the journal's complaint", () =>
    /journal is away .*read-only/.test(server.process.output),
  );
  await alter(url, "reset default_transaction_read_only");
  expect(await tab.untilFrame("emitted")).toEqual({ t: "emitted", n: 1 });
  await server.untilHealth("ready");
});

test("queries that time out behind a lock leave no sessions waiting", async () => {
  const url = await suite.cluster.createDatabase();
  const holder = postgres(url, { max: 1 });
  await holder`select pg_advisory_lock(1)`;
  const database = new Database(url, { connections: 2, timeoutMs: 500 });
  for (let round = 0; round < 3; round++)
    await expect(database.rows(sql`select pg_advisory_xact_lock(1)`)).rejects.toMatchObject({
      message: expect.stringContaining("within"),
      timedOut: true,
    });
  const waiting = async () => (await holder.unsafe(`select ${sessionsOf(url)} and wait_event_type = 'Lock'`)).length;
  await until("no session to wait", async () => (await waiting()) === 0);
  await Promise.all([database.close(), holder.end()]);
});

test("an event is not acknowledged while a synchronous standby lacks it, even once its commit has timed out", async () => {
  await using cluster = await startCluster();
  const url = await cluster.createDatabase();
  await using server = await Server.start(url);
  const tab = await RawTab.join(server.url, "office", await server.api.token("office"));
  async function awaitStandbys(names) {
    await cluster.psql(url, `alter system set synchronous_standby_names = '${names}'`);
    await cluster.psql(url, "select pg_reload_conf()");
  }
  const waitsFor = async (text) =>
    (await cluster.psql(url, `select 1 from pg_stat_activity where wait_event = 'SyncRep' and query like '%${text}%'`))
      .length;
  await awaitStandbys("nobody");
  await until("a renewal of the lease to wait", () => waitsFor("leases"));
  tab.send({ t: "emit", n: 1, name: "saved" });
  const acknowledged = () => tab.frames.some(({ t }) => t === "emitted");
  await until("the second try", async () => acknowledged() || (await waitsFor("set batch = batch")));
  expect(acknowledged()).toBe(false);
  await awaitStandbys("");
  await tab.untilFrame("emitted");
  expect(await cluster.psql(url, "select count(*) from tabwatch.events where kind = 'app-event'")).toEqual([["1"]]);
});

test("nothing is recalled from a replica", async () => {
  const url = await suite.cluster.createDatabase();
  await (await Server.start(url)).stop();
  // It is found before PostgreSQL's own.
  await suite.cluster.psql(url, "create function public.pg_is_in_recovery() returns bool return true");
  await alter(url, "set search_path = public, pg_catalog");
  const database = new Database(url, { connections: 1, timeoutMs: 5000 });
  await expect(recover(database, ["all"])).rejects.toThrow("replica");
  await alter(url, "reset search_path");
  expect((await recover(database, ["all"]))("all")).toMatchObject({ rooms: [], tabs: [], commands: [] });
  await database.close();
});

test("times are right whatever the database's DateStyle and time zone", async () => {
  const url = await suite.cluster.createDatabase();
  await alter(url, "set datestyle = 'SQL, DMY'");
  await alter(url, "set timezone = 'Asia/Kolkata'");
  const startedAt = Date.now();
  await using server = await Server.start(url);
  await server.api.json("POST", "/api/keys", { role: "observer" });
  const { at } = await until("the first event", async () => (await server.api.events())[0]);
  const { keys } = await server.api.json("GET", "/api/keys");
  for (const time of [at, keys.at(-1).createdAt])
    expect(Date.parse(time)).toBeWithin(startedAt - 1000, Date.now() + 1000);
});
