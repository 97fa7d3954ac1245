// What stands between Tabwatch and PostgreSQL: PgBouncer, and the proxies of hosted databases.
import { expect, test } from "bun:test";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { startPgbouncer } from "../support/pgbouncer.ts";
import { RawTab } from "../support/raw-tab.ts";
import { Server } from "../support/server.ts";
import { useSuite } from "../support/suite.ts";
import { until } from "../support/wait.ts";
import { happen, Receiver } from "../support/webhook-receiver.ts";
import { throughPort } from "./database.ts";
import { startPair } from "./pair.ts";

const suite = useSuite();
const room = "office";
const psql = (url, statement) => suite.cluster.psql(url, statement);

/** A way to a new database that can answer every connection, old or new, with an error of its own. */
async function startProxy() {
  const url = await suite.cluster.createDatabase();
  const sockets = new Set();
  let refusal = null;
  const listener = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
    sockets.add(near).add(far);
    far.pipe(near);
    near.on("data", (bytes) => {
      const asksForTls = bytes.length === 8;
      if (!refusal || asksForTls) return void far.write(bytes);
      proxy.refused++;
      far.destroy();
      near.end(refusal);
    });
    near.on("error", () => {}).on("close", () => far.end());
    far.on("error", () => {});
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    url: throughPort(url, listener.address().port),
    refused: 0,
    refuse(code, message, severity = "FATAL") {
      refusal = Buffer.from(`E\0\0\0\0S${severity}\0C${code}\0M${message}\0\0`);
      refusal.writeInt32BE(refusal.length - 1, 1);
    },
    recover() {
      refusal = null;
    },
    [Symbol.dispose]() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  return proxy;
}

test.concurrent("a pooler that replaces its sessions moves no lease, also to a standby of release 0.1.0", async () => {
  const url = await suite.cluster.createDatabase();
  await using pooler = await startPgbouncer(url, "server_lifetime = 2");
  await using pair = await startPair(pooler.url);
  const tab = await RawTab.join(pair.writer.url, room, await pair.writer.api.token(room));
  const sessions = new Set();
  await until("sessions to come and go", async () => {
    const [[session, ...lease]] = await psql(
      pooler.url,
      "select pg_backend_pid(), fence, not exists (select from pg_stat_get_activity(coalesce(backend_pid, 0))) from tabwatch.leases",
    );
    expect(lease).toEqual(["1", "f"]);
    await Bun.sleep(200);
    return sessions.add(session).size > 3;
  });
  expect([await pair.writer.health(), tab.closed]).toEqual(["ready", null]);
});

test.concurrent("on a direct connection, a killed writer's lease is taken before it ends", async () => {
  await using pair = await startPair(await suite.cluster.createDatabase());
  const { databaseUrl } = pair.writer;
  // It cannot end during the test.
  await psql(
    databaseUrl,
    `create function later() returns trigger language plpgsql as $$ begin new.renewed_at = now() + '1 hour'; return new; end $$;
    create trigger later before update on tabwatch.leases for each row execute function later();
    update tabwatch.leases set name = name`,
  );
  await pair.writer.stop("SIGKILL");
  await pair.standby.untilHealth("ready");
});

const outages = [
  ["XX000", "Couldn't connect to compute node", "ERROR"],
  ["08P01", "server conn crashed?", "FATAL"],
  ["53300", "sorry, too many clients already", "FATAL"],
  ["57P03", "the database system is starting up", "FATAL"],
  ["28P01", "password authentication failed", "FATAL"],
  ["3D000", "database does not exist", "FATAL"],
];

test.concurrent("an outage costs no socket and no goodbye, whatever SQLSTATE it is reported as", async () => {
  using proxy = await startProxy();
  await using server = await Server.start(proxy.url);
  const token = await server.api.token(room);
  const [staying, leaving] = [await RawTab.join(server.url, room, token), await RawTab.join(server.url, room, token)];
  proxy.refuse(...outages[0]);
  leaving.send({ t: "goodbye", cause: "goodbye" });
  staying.send({ t: "emit", n: 1, name: "meanwhile" });
  for (const outage of outages) {
    proxy.refuse(...outage);
    proxy.refused = 0;
    await until("many refusals", () => proxy.refused > 10);
    expect((await server.api.request("GET", "/api/events")).status, outage[0]).toBe(503);
  }
  proxy.recover();

  await staying.untilFrame("emitted");
  await server.api.untilTab(room, leaving.id, { state: "closed" });
  expect([staying.closed, await server.api.events({ kind: "journal-gap" })]).toEqual([null, []]);
});

test.concurrent("a start waits out XX000, and shows each reason that it is given", async () => {
  using proxy = await startProxy();
  proxy.refuse("XX000", "Couldn't connect to compute node", "ERROR");
  await using server = new Server(proxy.url);
  await server.process.until("the reason", () => server.process.output.includes("compute node"));
  proxy.refuse("XX000", "Tenant or user not found");
  await server.process.until("the next reason", () => server.process.output.includes("Tenant or user"));
  proxy.recover();
  await server.untilHealth("ready");
});

async function refusalOf(url) {
  await using server = new Server(url);
  await until("the start to stop", () => !server.process.alive);
  return [await server.process.exited, JSON.parse(server.process.output).message];
}

test.concurrent("a start that PgBouncer will never let in stops with PgBouncer's message", async () => {
  await using pooler = await startPgbouncer(suite.server.databaseUrl);
  const wrong = Object.assign(new URL(pooler.url), { password: "wrong" }).href;
  expect(await refusalOf(wrong)).toEqual([1, expect.stringContaining("authentication failed")]);
  expect(await refusalOf(`${pooler.url}?options=-c%20work_mem%3D8MB`)).toEqual([1, expect.stringContaining("startup")]);
});

test.concurrent("a start whose migration is refused shows the database's message", async () => {
  const url = await suite.cluster.createDatabase();
  await psql(
    url,
    `create function refuse() returns event_trigger language plpgsql as $$ begin raise 'ask the platform team'; end $$;
    create event trigger refuse on ddl_command_start execute function refuse()`,
  );
  expect(await refusalOf(url)).toEqual([1, expect.stringContaining("ask the platform team")]);
});

test.concurrent("two webhooks share a connection through PgBouncer, and neither waits", async () => {
  await using pooler = await startPgbouncer(await suite.cluster.createDatabase());
  await using server = await Server.start(pooler.url);
  using first = await Receiver.subscribe(server.api, { kinds: ["hold-taken"] });
  using second = await Receiver.subscribe(server.api, { kinds: ["hold-taken"] });
  for (let count = 1; count <= 20; count++) {
    await happen(server.api, room);
    await Promise.all([first.untilEvents(count), second.untilEvents(count)]);
  }
  expect(pooler.process.output).not.toMatch(/not linked|got dirty/);
});
