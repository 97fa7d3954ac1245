// Servers that share a process share nothing else.
import { expect, test } from "bun:test";
import { lookUpBurst, maxIncomingBytes, maxMessageBytes, maxStreams } from "@tabwatch/protocol";
import { Wire } from "../../../e2e/support/wire.ts";
import { ADMIN_KEY, newIdentity, RawTab, until, useServer } from "./testing/index.ts";

const server = useServer();
const times = (count, make) => Array.from({ length: count }, make);
const scrape = async ({ api }) => (await api.request("GET", "/metrics")).text();

function untilNoSessions({ databaseUrl }) {
  const sessions = `select 1 from pg_stat_activity where datname = '${new URL(databaseUrl).pathname.slice(1)}'`;
  return until("its sessions to end", async () => (await server.sql(sessions)).length === 0);
}

test("each counts its own metrics", async () => {
  await using other = await server.startAnother();
  await other.join("lobby");
  await other.api.request("GET", "/api/tabs?limit=99999");
  for (const sample of [
    'tabwatch_state_changes_total{state="present"} 1',
    'limit="maxPageSize"} 1',
    'route="/api/tabs"',
  ]) {
    expect(await scrape(other)).toContain(sample);
    expect(await scrape(server)).not.toContain(sample);
  }
});

test("each has its own rate of look-ups", async () => {
  await using other = await server.startAnother();
  const signal = ({ api }) =>
    api.request("POST", "/api/rooms/a/signals", { t: "status", status: {}, ...newIdentity() });
  const refusesBurst = async (target) =>
    (await Promise.all(times(lookUpBurst, () => signal(target)))).some(({ ok }) => !ok);
  await until("a refusal", () => refusesBurst(other));
  expect(await refusesBurst(server)).toBe(false);
});

test("each has its own budgets for streams and for bodies", async () => {
  await using other = await server.startAnother();
  using wires = new DisposableStack();
  const open = (request, headers) => wires.use(new Wire(other.port, request, headers));
  const streaming = { authorization: `Bearer ${ADMIN_KEY}`, accept: "text/event-stream" };
  for (let opened = 0; opened < maxStreams; opened += 50) {
    await Promise.all(times(50, () => open("GET /api/events?last=0", streaming).until("retry:")));
  }
  const stalled = times(maxIncomingBytes / maxMessageBytes + 1, () =>
    open("POST /api/reports", { "content-length": maxMessageBytes }),
  );
  await Promise.any(stalled.map((wire) => wire.until("maxIncomingBytes")));

  const statuses = async ({ api }) => [
    (await api.request("GET", "/api/events.csv")).status,
    (await api.request("POST", "/api/reports", "[]".padEnd(maxMessageBytes), { connection: "close" })).status,
  ];
  expect([await statuses(server), await statuses(other)]).toEqual([
    [200, 204],
    [429, 429],
  ]);
});

test("a writer hands over to another on its database, and its tab returns as the same leader", async () => {
  await using first = await server.startAnother();
  const tab = await first.join("deploy");
  await using second = await first.startReplica({ TABWATCH_TAKEOVER: "1" });
  await second.untilHealth("ready");
  await first.untilHealth("standby");
  expect(await tab.untilClosed()).toMatchObject({ code: 1012 });

  await RawTab.join(second.url, "deploy", tab.token, tab.identity);
  expect(await second.client.getRoom("deploy")).toMatchObject({ leader: tab.id, term: 1 });
  expect(await second.api.events({ kind: "journal-gap" })).toEqual([]);
  expect(await second.api.events({ room: "deploy", kind: "tab-state" })).toMatchObject([{ state: "present" }]);

  await second.stop();
  await first.untilHealth("ready");
});

test("a server answers without its port, listens to no signal, and leaves no session or port open", async () => {
  const listeners = process.listenerCount("SIGTERM");
  await using own = await server.startAnother();
  const { running, url } = own;
  expect(await (await running.fetch(new Request(`${url}/api/health/ready`))).text()).toBe("ready");
  expect(process.listenerCount("SIGTERM")).toBe(listeners);

  await Promise.all([running.stop(), running.stop()]);
  await expect(fetch(url)).rejects.toThrow();
  await untilNoSessions(own);
});

test("a server that cannot start leaves no session open", async () => {
  await using own = await server.startAnother();
  await own.stop();
  await own.sql("insert into tabwatch.migrations (id) values (1)");
  await expect(own.start()).rejects.toThrow("another build");
  await untilNoSessions(own);
});
