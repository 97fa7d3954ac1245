import { expect, test } from "bun:test";
import { join } from "node:path";
import { Database } from "@tabwatch/server/db/database";
import { findPostgres } from "@tabwatch/server/db/embedded/index";
import { Feed } from "@tabwatch/server/features/events/feed";
import { RawTab } from "../support/raw-tab.ts";
import { Server } from "../support/server.ts";
import { createReader, grantReader } from "../support/sql-manual.ts";
import { useSuite } from "../support/suite.ts";
import { until } from "../support/wait.ts";

const suite = useSuite();
const room = "office";

test("a backup that is restored as docs/operations.md says keeps tokens, tabs and feed cursors working", async () => {
  const { bin } = findPostgres({ pgBin: process.env.TABWATCH_PG_BIN, dataDir: suite.cluster.dataDir });
  await using original = await Server.start(await suite.cluster.createDatabase());
  const { id, token } = await original.api.json("POST", `/api/rooms/${room}/tokens`, {});
  const tab = await RawTab.join(original.url, room, token);
  const file = join(suite.cluster.dataDir, "tabwatch.dump");
  // A dump names the read-only role, which the PostgreSQL that it is restored to may lack.
  await suite.cluster.psql(original.databaseUrl, `${createReader} ${grantReader}`);
  await Bun.$`${bin}/pg_dump --format=custom --schema=tabwatch --file=${file} ${original.databaseUrl}`;
  await suite.cluster.psql(original.databaseUrl, "drop owned by tabwatch_reader; drop role tabwatch_reader");

  for (let n = 0; n < 10; n++) await original.api.json("PATCH", `/api/rooms/${room}`, { failoverMs: n });
  await original.api.request("DELETE", `/api/rooms/${room}/tokens/${id}`);
  expect((await tab.untilClosed()).code).toBe(4501);
  const { cursor } = await original.api.json("GET", "/api/events?last=1");
  await original.stop();

  const url = await suite.cluster.createDatabase();
  await Bun.$`${bin}/pg_restore --no-owner --no-acl --single-transaction --dbname=${url} ${file}`;
  await using restored = await Server.start(url);

  // Its revocation came after the backup, and is lost with the rest.
  expect((await RawTab.join(restored.url, room, token, tab.identity)).id).toBe(tab.id);
  expect(await restored.api.events({ room, after: cursor })).toMatchObject([{ kind: "journal-gap" }]);
  expect(await restored.api.events({ kind: "policy-changed" })).toEqual([]);
});

test("a reader misses nothing that follows when the database goes back under a running writer", async () => {
  await using server = await Server.start(await suite.cluster.createDatabase());
  const { api, databaseUrl } = server;
  await api.json("PATCH", `/api/rooms/${room}`, { failoverMs: 0 });
  const [[batch, seq]] = await suite.cluster.psql(databaseUrl, "select batch, seq from tabwatch.journal_heads");
  for (let n = 1; n < 10; n++) await api.json("PATCH", `/api/rooms/${room}`, { failoverMs: n });
  const { cursor } = await api.json("GET", "/api/events?last=1");

  // What a failover to a replica that lagged leaves.
  await suite.cluster.psql(
    databaseUrl,
    `delete from tabwatch.events where seq > ${seq}; update tabwatch.journal_heads set batch = ${batch}, seq = ${seq}`,
  );
  await until("a write", async () => (await api.request("PATCH", `/api/rooms/${room}`, { failoverMs: 77 })).ok);
  expect(await api.events({ after: cursor })).toMatchObject([
    { kind: "writer-changed" },
    { kind: "journal-gap" },
    { kind: "policy-changed", data: { policy: { failoverMs: 77 } } },
  ]);
});

test("streams go back to waiting when the journal has shrunk under a running server", async () => {
  const database = new Database(suite.server.databaseUrl, { connections: 1, timeoutMs: 5000 });
  const feed = new Feed(database);
  feed.advance(Number.MAX_SAFE_INTEGER);
  const { cursor } = await feed.read({ within: null, limit: 100 });
  await database.close();
  expect(await feed.grown(cursor, 1)).toBe(false);
});
