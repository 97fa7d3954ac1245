import { expect, test } from "bun:test";
import { RawTab } from "../../support/raw-tab.ts";
import { Server } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";

const suite = useSuite();
const room = "office";

/** Three tabs, of which the youngest leads, so that a new election would give another answer. */
async function fillRoom({ api, url }) {
  const token = await api.token(room);
  const tabs = [];
  while (tabs.length < 3) tabs.push(await RawTab.join(url, room, token));
  await api.untilEvent(room, { kind: "leader-changed" });
  await api.json("PUT", `/api/rooms/${room}/leader`, { tab: tabs[2].id });
  await api.untilEvent(room, { kind: "leader-changed", data: { to: tabs[2].id, term: 2 } });
  return { token, tabs, history: await api.events({ room }) };
}

async function expectUnnoticedReturn({ api, url }, { token, tabs, history }, killed = false) {
  for (const tab of tabs) expect((await RawTab.join(url, room, token, tab.identity)).id).toBe(tab.id);
  const returnedAt = Date.now();
  await until("a later beat", async () => Date.parse((await api.tab(room, tabs[2].id)).lastBeatAt) > returnedAt + 500);
  expect(await api.room(room)).toMatchObject({ leader: tabs[2].id, term: 2, counts: { present: 3 } });
  const events = await api.events({ room });
  expect(events.slice(0, history.length)).toEqual(history);
  expect(events.slice(history.length).map(({ kind }) => kind)).toEqual(killed ? ["journal-gap"] : []);
}

test.each(["SIGTERM", "SIGINT"])("%s closes every socket with 1012, and tabs return unnoticed", async (signal) => {
  await using server = await Server.start(await suite.cluster.createDatabase());
  const before = await fillRoom(server);
  const beforeHello = await RawTab.open(server.url, room);

  expect(await server.stop(signal)).toBe(0);
  for (const tab of [...before.tabs, beforeHello]) {
    expect(await tab.untilClosed()).toEqual({ code: 1012, reason: "server restarting" });
  }

  await server.restart();
  await expectUnnoticedReturn(server, before);
});

test.each(["SIGTERM", "SIGKILL"])("a second process stands by, and takes over after %s", async (signal) => {
  await using first = await Server.start(await suite.cluster.createDatabase());
  const before = await fillRoom(first);
  await using second = new Server(first.databaseUrl);
  await second.untilHealth("standby");

  const status = async (path) => (await second.api.request("GET", path)).status;
  expect(await status("/api/health/ready")).toBe(503);
  for (const path of ["/api/health/live", "/tabwatch.js", "/"]) expect(await status(path), path).toBe(200);
  expect(await second.api.events({ room })).toEqual(before.history);
  const refusal = await second.api.request("GET", `/api/rooms/${room}/tabs`);
  expect(refusal.status).toBe(503);
  expect(refusal.headers.get("retry-after")).toMatch(/^\d+$/);
  expect(await first.health()).toBe("ready");

  await first.stop(signal);
  await second.untilHealth("ready");
  await expectUnnoticedReturn(second, before, signal === "SIGKILL");
});

test("processes that race on an empty database all start, and one of them writes", async () => {
  const databaseUrl = await suite.cluster.createDatabase();
  await using servers = new AsyncDisposableStack();
  const racers = [1, 2, 3].map(() => servers.use(new Server(databaseUrl)));

  const words = await until("every process to settle", async () => {
    const words = await Promise.all(racers.map((server) => server.health()));
    return words.includes("ready") && words.every((word) => word && word !== "starting") && words;
  });
  expect(words.sort()).toEqual(["ready", "standby", "standby"]);
  expect(await Promise.all(racers.map((server) => server.stop()))).toEqual([0, 0, 0]);
});

test("with DATABASE_URL, the start prints no secret", async () => {
  const { process, databaseUrl, api } = suite.server;
  await process.until("its address", () => process.output.includes(suite.server.url));
  for (const secret of [api.key, new URL(databaseUrl).password, "ticket", "data-token"]) {
    expect(process.output).not.toContain(secret);
  }
});
