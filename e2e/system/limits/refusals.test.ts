import { afterEach, beforeAll, expect, test } from "bun:test";
import * as limits from "@tabwatch/protocol/constants";
import { FakePage } from "../../support/fake-page.ts";
import { newIdentity, RawTab } from "../../support/raw-tab.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { openStream } from "../../support/stream.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";
import { Wire } from "../../support/wire.ts";
import { expectRefused, joiner } from "./helpers.ts";

const suite = useSuite();
const authorization = `Bearer ${ADMIN_KEY}`;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const join = joiner(suite);
const post = (path, body) => suite.server.api.request("POST", path, body);
const refusals = async (limit) =>
  (await (await suite.server.api.request("GET", "/metrics")).text()).match(`limit="${limit}"} ([1-9]\\d*)`);
let bystander: RawTab;

beforeAll(async () => {
  bystander = await join("bystander");
});

afterEach(async () => {
  const verdicts = await suite.server.api.events({ tab: bystander.id, kind: "tab-state" });
  expect([verdicts.map(({ state }) => state), bystander.closed]).toEqual([["present"], null]);
  expect(suite.server.process.output).not.toMatch(/^\s+at /m);
});

const requests = {
  maxMessageBytes: [413, "POST /api/keys", " ".repeat(limits.maxMessageBytes + 1)],
  maxJsonDepth: [400, "POST /api/keys", "[".repeat(200_000) + "]".repeat(200_000)],
  maxNameLength: [400, "POST /api/rooms/a/commands", { name: "x".repeat(limits.maxNameLength + 1) }],
  maxTextLength: [400, "POST /api/webhooks", { url: `https://a.test/${"x".repeat(limits.maxTextLength)}` }],
  maxLabels: [400, "POST /api/broadcasts", { name: "a", labels: { ...times(limits.maxLabels + 1, String) } }],
  maxTimeoutMs: [400, "POST /api/rooms/a/commands", { name: "a", timeoutMs: limits.maxTimeoutMs + 1 }],
  maxPageSize: [400, `GET /api/tabs?limit=${limits.maxPageSize + 1}`],
  maxTrendHours: [400, `GET /api/trend?hours=${limits.maxTrendHours + 1}`],
  maxHeldTabs: [400, "PUT /api/rooms/a/holders/a", { tabs: times(limits.maxHeldTabs + 1, () => crypto.randomUUID()) }],
  keptLoads: [
    400,
    "POST /api/rooms/a/signals",
    {
      t: "arrive",
      ...newIdentity(),
      before: times(limits.keptLoads + 1, () => ({ load: crypto.randomUUID(), over: true })),
    },
  ],
};

for (const [limit, [status, route, body]] of Object.entries(requests)) {
  test(`${limit}: a request is refused by name`, async () => {
    const [method, path] = route.split(" ");
    await expectRefused(await suite.server.api.request(method, path, body, { connection: "close" }), status, limit);
  });
}

const frames = {
  maxGauges: { t: "census", sample: { gauges: { ...times(limits.maxGauges + 1, Number) } } },
  maxHandlers: { t: "handlers", handlers: times(limits.maxHandlers + 1, (n) => ({ name: `${n}` })) },
  maxHandlersBytes: {
    t: "handlers",
    handlers: [{ name: "a", inputSchema: { a: "x".repeat(limits.maxHandlersBytes) } }],
  },
};

for (const [limit, frame] of Object.entries(frames)) {
  test(`${limit}: a frame is refused by name, and its tab stays`, async () => {
    bystander.frames.length = 0;
    bystander.send(frame);
    expect((await bystander.untilFrame("problem")).message).toContain(`the limit ${limit} (`);
  });
}

test("messagesPerSecond, messageBurst, messageCost: a flood of small or large frames ends its socket", async () => {
  for (const [count, padding] of [
    [2 * limits.messageBurst, ""],
    [8, "x".repeat(1_000_000)],
  ]) {
    const tab = await join("flood");
    for (let seq = 0; seq < count; seq++) tab.send({ t: "beat", seq, lagMs: 0, padding });
    expect(await tab.untilClosed()).toEqual({ code: 1013, reason: expect.stringContaining("messagesPerSecond") });
  }
});

test("maxMessageBytes: a frame is measured in bytes, and refused by name", async () => {
  const tab = await join("giant");
  tab.send({ t: "emit", n: 1, name: "a", data: "€".repeat(limits.maxMessageBytes / 3) });
  expect(await tab.untilClosed()).toEqual({ code: 1009, reason: expect.stringContaining("maxMessageBytes") });
});

test("maxStrangerValues: costly JSON is taken only from a tab with abilities", async () => {
  const { api, url } = suite.server;
  const frame = { t: "emit", n: 1, name: "many", data: times(limits.maxStrangerValues, Number) };
  await expectRefused(await post("/api/rooms/many/signals", frame), 400, "maxStrangerValues");
  const watched = await RawTab.join(url, "many", await api.token("many", { can: [] }));
  for (const tab of [watched, await RawTab.open(url, "many")]) {
    tab.send(frame);
    expect(await tab.untilClosed()).toEqual({ code: 1013, reason: expect.stringContaining("maxStrangerValues") });
  }
  const able = await join("many");
  able.send(frame);
  expect(await able.untilFrame("emitted")).toEqual({ t: "emitted", n: 1 });
});

test("maxSocketBacklogBytes: a tab that stops reading is dropped", async () => {
  const { api, port } = suite.server;
  using wire = await Wire.webSocket(port, "deaf");
  wire.send({ t: "hello", v: 1, token: await api.token("deaf"), ...newIdentity(), ready: true });
  await wire.until("welcome");
  wire.send({ t: "handlers", handlers: [{ name: "work" }], started: [] });
  await until("its handler", async () => (await api.tabs("deaf")).tabs[0].commands.length);
  wire.socket.pause();
  let seq = 0;
  await until("the refusal", async () => {
    const id = `${++seq}`;
    wire.send({ t: "beat", seq, lagMs: 0 });
    await post("/api/rooms/deaf/commands", { id, name: "work", async: true, args: "x".repeat(1_000_000) });
    wire.send({ t: "accept", id });
    return refusals("maxSocketBacklogBytes");
  });
  wire.socket.resume();
  await until(
    "the socket to end",
    () => wire.socket.readableEnded || wire.socket.destroyed || wire.heard.includes("maxSocketBacklogBytes"),
  );
});

test("maxHolders: one more holder is refused", async () => {
  const hold = (n) => suite.server.api.request("PUT", `/api/rooms/held/holders/${n}`, {});
  expect((await Promise.all(times(limits.maxHolders, hold))).every(({ ok }) => ok)).toBe(true);
  await expectRefused(await hold("more"), 429, "maxHolders");
});

test("maxPendingCommands: one more command is refused", async () => {
  const run = () => post("/api/rooms/empty/commands", { name: "a", wait: true, async: true, timeoutMs: 600_000 });
  expect((await Promise.all(times(limits.maxPendingCommands, run))).every(({ ok }) => ok)).toBe(true);
  await expectRefused(await run(), 429, "maxPendingCommands");
});

test("maxAttention, defaultPageSize: a list that is cut says so", async () => {
  const { api } = suite.server;
  const expectTab = (n) => api.json("PATCH", `/api/rooms/kiosk:${n}`, { expect: { tabs: 1, graceMs: 0 } });
  await Promise.all(times(limits.defaultPageSize + 1, expectTab));
  const { missingRooms } = await until("more", () => api.json("GET", "/api/overview").then((all) => all.more && all));
  expect(missingRooms).toHaveLength(limits.maxAttention);
  const { rooms, next } = await api.json("GET", "/api/rooms?prefix=kiosk");
  expect([rooms.length, next]).toEqual([limits.defaultPageSize, expect.any(String)]);
});

test("keptSamples: a tab keeps only its last errors", async () => {
  const tab = await join("errors");
  for (let n = 1; n <= 20; n++) tab.send({ t: "error", error: { message: `${n}` } });
  const errors = async () => (await suite.server.api.tab("errors", tab.id)).errors;
  await until("the last error", async () => (await errors()).some(({ message }) => message === "20"));
  expect(await errors()).toHaveLength(limits.keptSamples);
});

/** Sends crowds of a request until one is refused. */
const flood = (send) =>
  until("a refusal", async () => (await Promise.all(times(limits.lookUpBurst, send))).find(({ ok }) => !ok));

test("lookUpsPerSecond, lookUpBurst: strangers' signals and reports are refused, and no page is kept out", async () => {
  const signal = (fields) => post("/api/rooms/bystander/signals", { ...newIdentity(), ...fields });
  const refused = await flood(() => signal({ t: "status", status: {} }));
  expect(refused.headers.has(limits.refusalHeader)).toBe(false);
  await expectRefused(refused, 429, "lookUpsPerSecond");

  const token = await suite.server.api.token("bystander");
  const beats = times(limits.lookUpBurst, () => signal({ t: "beat", seq: 1, lagMs: 0 }));
  const newcomer = newIdentity();
  const honest = [
    signal({ t: "arrive", token, ...newcomer }),
    signal({ t: "status", status: {}, ...bystander.identity }),
  ];
  expect((await Promise.all([...beats, ...honest])).every(({ ok }) => ok)).toBe(true);
  const answers = await Promise.all(beats.map(async (beat) => (await beat).text()));
  expect(answers.join()).toContain("lookUpsPerSecond");
  expect(await suite.server.api.tab("bystander", newcomer.tab)).toMatchObject({ state: "loading" });

  const report = () => [{ type: "crash", body: { crash_report_api: { tabwatch: newIdentity().secret } } }];
  await expectRefused(await flood(() => post("/api/reports", report())), 429, "lookUpsPerSecond");
});

test("a flood of unknown keys keeps no good key out", async () => {
  const { api } = suite.server;
  const { key } = await api.json("POST", "/api/keys", { role: "observer" });
  const ask = async (n) => (await api.as(n === 250 ? key : `tw_${n}`).request("GET", "/api/session")).status;
  expect(await Promise.all(times(500, ask))).toEqual(times(500, (n) => (n === 250 ? 200 : 401)));
});

test("maxIncomingBytes, smallBodyBytes, bodyMs, leastBodyBytesPerSecond: stalled bodies crowd out only their own kind", async () => {
  using wires = new DisposableStack();
  const path = "/api/rooms/bystander/signals";
  const begin = (bytes) => wires.use(new Wire(suite.server.port, `POST ${path}`, { "content-length": bytes }));
  const status = JSON.stringify({ t: "status", status: {}, ...bystander.identity });
  const steady = begin(limits.smallBodyBytes);
  steady.socket.write(status.padEnd(limits.smallBodyBytes - 1));
  const stalled = times(limits.maxIncomingBytes / limits.maxMessageBytes + 1, () => begin(limits.maxMessageBytes));
  const large = () => post(path, status.padEnd(limits.smallBodyBytes + 1));
  // The last one in is refused at once. Until then, another large body could take a stalled one's place.
  await Promise.any(stalled.map((wire) => wire.until("maxIncomingBytes")));
  await expectRefused(await large(), 429, "maxIncomingBytes");
  expect((await post(path, status)).status).toBe(200);
  expect((await post("/api/rooms/a/tokens", "{}".padEnd(limits.maxMessageBytes))).ok).toBe(true);

  for (const wire of stalled)
    expect(await wire.until("}}")).toMatch(/^HTTP\/1.1 408.*the limit bodyMs|maxIncomingBytes/s);
  expect(await refusals("bodyMs")).not.toBeNull();
  steady.socket.write(" ");
  await steady.until("HTTP/1.1 200");
  expect((await large()).status).toBe(200);
});

test("maxBlobBytes: an upload is refused before it is sent, and a body with no length once it is too long", async () => {
  const { port, url } = suite.server;
  using wire = new Wire(port, "POST /api/rooms/a/commands/a/upload", { "content-length": limits.maxBlobBytes + 1 });
  expect(await wire.until("the limit maxBlobBytes")).toStartWith("HTTP/1.1 413");
  const body = new Blob([" ".repeat(limits.maxMessageBytes + 1)]).stream().pipeThrough(new TransformStream());
  await expectRefused(
    await fetch(`${url}/api/reports`, { method: "POST", body, keepalive: false }),
    413,
    "maxMessageBytes",
  );
});

test("maxPageBytes, maxStreamPageBytes: large events and tabs come in short pages, with none skipped", async () => {
  const { api } = suite.server;
  const sizes = times(24, (n) => (n % 3 ? 10 : 900_000));
  for (const [n, size] of sizes.entries()) {
    const tab = await join("large");
    tab.send({ t: "emit", n: 1, name: `${n}`, data: "x".repeat(size) });
    await tab.untilFrame("emitted");
  }
  const query = "room=large&kind=app-event";
  const names = (events) => events.map(({ data }) => [Number(data.name), data.data.length]);
  for (const from of ["", "&last=1000"]) {
    const first = await api.json("GET", `/api/events?${query}${from}`);
    const rest = await api.json("GET", `/api/events?${query}&after=${first.next}`);
    expect(JSON.stringify(first).length).toBeWithin(limits.maxPageBytes, limits.maxPageBytes + limits.maxMessageBytes);
    expect([names([...first.events, ...rest.events]), rest.next]).toEqual([[...sizes.entries()], null]);
  }
  await using stream = await openStream(api, query);
  await stream.untilEvent({ data: { name: "23" } });
  expect(names(stream.events)).toEqual([...sizes.entries()]);
  // Now, so that the server no longer counts it when the next test fills every place.
  await stream.close();

  const handlers = [{ name: "a", inputSchema: { a: "x".repeat(120_000) } }];
  for (const tab of await Promise.all(times(40, () => join("wide")))) tab.send({ t: "handlers", handlers });
  for (const path of ["/api/rooms/wide/tabs?", "/api/tabs?prefix=wide&"]) {
    const first = await until("a short page", () => api.json("GET", path).then((page) => page.next && page));
    const rest = await api.json("GET", `${path}after=${first.next}`);
    expect([new Set([...first.tabs, ...rest.tabs].map(({ id }) => id)).size, rest.next]).toEqual([40, null]);
  }
});

test("maxStreams: one more stream or export is refused, until a reader leaves", async () => {
  const { api, port } = suite.server;
  const accept = "text/event-stream";
  using wires = new DisposableStack();
  const readers = times(limits.maxStreams, () =>
    wires.use(new Wire(port, "GET /api/events?last=0", { authorization, accept })),
  );
  for (const reader of readers) await reader.until("retry:");
  await expectRefused(await api.request("GET", "/api/events", undefined, { accept }), 429, "maxStreams");
  const exported = () => api.request("GET", "/api/events.csv?room=bystander");
  await expectRefused(await exported(), 429, "maxStreams");
  readers[0].socket.destroy();
  await (await until("room for an export", () => exported().then((answer) => answer.ok && answer))).text();
  expect((await exported()).status).toBe(200);
});

test.each(["9007199254740993", "1000000000000000000000001", "1e999"])(
  "the argument %s is not rounded",
  async (number) => {
    using page = await FakePage.open(suite.server, `numbers-${number}`, { echo: (args) => args });
    const command = `"name":"echo","args":{"id":${number}}`;
    const aimed = `{"room":"${page.room}",${command}}`;
    for (const [path, body] of [
      [`/api/rooms/${page.room}/commands`, `{${command}}`],
      ["/api/broadcasts", aimed],
      ["/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_command","arguments":${aimed}}}`],
    ]) {
      const answer = await post(path, body);
      expect([answer.status, await answer.text()]).toEqual([400, expect.stringContaining(`${number} is too large`)]);
    }
    const args = [Number.MAX_SAFE_INTEGER, 0.1, 1e300, number];
    expect(await (await post(`/api/rooms/${page.room}/commands`, { name: "echo", args })).json()).toMatchObject({
      value: args,
    });
    expect(page.runs).toHaveLength(1);
  },
);
