import { expect, test } from "bun:test";
import { beatSlackMs, fastBeatMs, missedBeats, proofHeader } from "@tabwatch/protocol";
import { freePort } from "../support/ports.ts";
import { newIdentity, RawTab } from "../support/raw-tab.ts";
import { startRelay } from "../support/relay.ts";
import { Replica } from "../support/replica.ts";
import { ADMIN_KEY } from "../support/server.ts";
import { useSuite } from "../support/suite.ts";
import { wiredDatabase } from "./database.ts";
import { startPair } from "./pair.ts";

const suite = useSuite();
const room = "office";

test.concurrent("close codes reach the writer as the client gave them, and the client as the writer did", async () => {
  await using pair = await startPair(await suite.cluster.createDatabase());
  const { standby, writer } = pair;
  const token = await standby.api.token(room);

  const identity = newIdentity();
  const socket = new WebSocket(`${standby.url.replace("http", "ws")}/api/rooms/${room}/socket`);
  socket.onopen = () => socket.send(JSON.stringify({ t: "hello", v: 1, token, ...identity }));
  socket.onmessage = () => socket.close(1000, "Child was killed");
  await writer.api.untilTab(room, identity.tab, { state: "crashed", cause: "reported" });

  using wire = await startRelay(standby.port);
  const cut = await RawTab.join(wire.url, room, token);
  wire.reset();
  await RawTab.join(standby.url, room, token, cut.identity);
  const { data } = await writer.api.untilEvent(room, { kind: "tab-reconnected", tab: cut.id });
  expect(data.code).toBe(1006);

  const refused = await Promise.all([standby, writer].map(({ url }) => RawTab.open(url, room)));
  for (const tab of refused) tab.hello("no token");
  expect(await refused[0].untilClosed()).toEqual({ code: 4501, reason: (await refused[1].untilClosed()).reason });
});

test.concurrent("only the client's own pongs count, so a silent tab is told from a lost one", async () => {
  await using pair = await startPair(await suite.cluster.createDatabase());
  const { api, url, port } = pair.standby;
  using wire = await startRelay(port);
  const token = await api.token(room);
  const silent = await RawTab.open(url, room);
  silent.hello(token);
  const lost = await RawTab.join(wire.url, room, token);
  wire.hold();

  await api.untilTab(room, silent.id, { state: "hung", cause: "silent" });
  await api.untilTab(room, lost.id, { state: "unreachable" });
  expect((await api.events({ tab: lost.id, kind: "tab-state" })).map(({ state }) => state)).not.toContain("hung");
  wire.release();
  await api.untilTab(room, lost.id, { state: "present" });
  expect([silent.closed, lost.closed]).toEqual([null, null]);
});

test.concurrent.each(["SIGTERM", "SIGKILL", "SIGSTOP"])(
  "%s to a standby says nothing about its tabs",
  async (signal) => {
    await using pair = await startPair(await suite.cluster.createDatabase());
    const { api, url } = pair.writer;
    const token = await api.token(room);
    const tab = await RawTab.join(pair.standby.url, room, token);
    await RawTab.join(url, room, token);
    const history = await api.events({ room });

    pair.standby.process.signal(signal);
    if (signal !== "SIGSTOP") expect((await tab.untilClosed()).code).toBe(signal === "SIGTERM" ? 1012 : 1006);
    // Longer than a tab may otherwise be silent.
    await Bun.sleep((missedBeats + 1) * fastBeatMs + beatSlackMs);
    await RawTab.join(url, room, token, tab.identity);
    expect(await api.events({ room })).toEqual(history);
  },
);

test.concurrent("a forwarded socket ends with 1012 when its writer is killed or frozen", async () => {
  for (const signal of ["SIGKILL", "SIGSTOP"]) {
    await using pair = await startPair(await suite.cluster.createDatabase());
    const tab = await RawTab.join(pair.standby.url, room, await pair.standby.api.token(room));
    pair.writer.process.signal(signal);
    expect(await tab.untilClosed()).toEqual({ code: 1012, reason: "server restarting" });
  }
});

test.concurrent("serving is 200 on a writer and on a standby that forwards, and on no other", async () => {
  await using pair = await startPair(await suite.cluster.createDatabase());
  await using plain = new Replica(pair.writer.databaseUrl, { TABWATCH_ADVERTISE_URL: undefined });
  await using cold = new Replica(`postgres://nobody@127.0.0.1:${freePort()}/none`);
  await Promise.all([plain.untilHealth("standby"), cold.untilHealth("standby")]);

  const statuses = (check) =>
    Promise.all(
      [pair.writer, pair.standby, plain, cold].map(
        async ({ api }) => (await api.as(null).request("GET", `/api/health/${check}`)).status,
      ),
    );
  expect(await statuses("serving")).toEqual([200, 200, 503, 503]);
  expect(await statuses("ready")).toEqual([200, 503, 503, 503]);
});

test.concurrent("a standby says so when the writer gives it no address to forward to", async () => {
  const url = await suite.cluster.createDatabase();
  await using _writer = await new Replica(url, { TABWATCH_ADVERTISE_URL: undefined }).untilHealth("ready");
  await using standby = new Replica(url);
  await standby.process.until("the warning", () =>
    standby.process.output.includes("TABWATCH_ADVERTISE_URL is not set"),
  );
});

test.concurrent("a writer that advertises a standby's address causes a 503, not a loop", async () => {
  const databaseUrl = await suite.cluster.createDatabase();
  let hops = 0;
  await using balancer = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      hops++;
      return fetch(standby.url + new URL(request.url).pathname, { headers: request.headers });
    },
  });
  await using writer = new Replica(databaseUrl, { TABWATCH_ADVERTISE_URL: balancer.url.href });
  await writer.untilHealth("ready");
  await using standby = await new Replica(databaseUrl).untilHealth("standby");

  const answer = await standby.api.request("GET", "/api/rooms");
  expect([answer.status, (await answer.json()).error.code]).toEqual([503, "not-ready"]);
  // It asks again each time that it has read the lease, for 3 s.
  expect(hops).toBeWithin(1, 40);
});

test.concurrent("a write that finds the writer dead waits for the next one, and keeps its body", async () => {
  await using pair = await startPair(await suite.cluster.createDatabase());
  await pair.writer.stop("SIGKILL");
  const [erasure] = await Promise.all([
    pair.standby.api.request("DELETE", `/api/rooms/${room}`, { before: "2020-01-01" }),
    pair.standby.api.json("PATCH", `/api/rooms/${room}`, { failoverMs: 7 }),
  ]);
  expect([erasure.status, await erasure.text()]).toEqual([400, expect.stringContaining("takes no filter")]);
  expect(await pair.standby.api.events({ kind: "policy-changed" })).toHaveLength(1);
});

test.concurrent.each([
  ["PUT", "leader"],
  ["DELETE", "tokens/some"],
  ["POST", "tokens"],
])("a %s that the writer read before it died has an unknown outcome", async (method, path) => {
  const databaseUrl = await suite.cluster.createDatabase();
  const dying = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      if (request.method !== "GET") await dying.stop(true);
      return new Response("{}");
    },
  });
  await using writer = new Replica(databaseUrl, { TABWATCH_ADVERTISE_URL: dying.url.href });
  await writer.untilHealth("ready");
  await using standby = await new Replica(databaseUrl).untilHealth("standby");

  // It leaves a connection for the next request to reuse.
  await standby.api.json("GET", "/api/rooms");
  const answer = await standby.api.request(method, `/api/rooms/${room}/${path}`, {});
  expect((await answer.json()).error.code).toBe("outcome-unknown");
});

test.concurrent("a cookie works through a standby, and only from the page's own origin", async () => {
  await using pair = await startPair(await suite.cluster.createDatabase());
  const { url } = pair.standby;
  const browser = pair.standby.api.as(null);
  const signedIn = await browser.request("POST", "/api/session", { key: ADMIN_KEY }, { origin: url });
  const [cookie] = signedIn.headers.get("set-cookie").split(";");
  const proof = { [proofHeader]: (await signedIn.json()).proof };
  const patch = (headers) =>
    browser.request("PATCH", `/api/rooms/${room}`, { failoverMs: 7 }, { ...proof, ...headers });

  expect((await patch({ origin: url })).status).toBe(401);
  expect((await patch({ cookie, origin: "http://elsewhere.example" })).status).toBe(401);
  expect((await patch({ cookie, origin: url })).status).toBe(200);
  expect((await pair.writer.api.room(room)).policy.failoverMs).toBe(7);
});

test("a standby hands no request, and so no key, to the proxy in HTTP_PROXY", async () => {
  const proxied = [];
  using proxy = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url }) => new Response(`${proxied.push(url)}`, { status: 502 }),
  });
  await using pair = await startPair(await suite.cluster.createDatabase(), undefined, { HTTP_PROXY: proxy.url.href });
  expect([(await pair.standby.api.request("GET", "/api/rooms")).status, proxied]).toEqual([200, []]);
});

test.concurrent("a socket that reaches a standby during its drain is closed with 1012 too", async () => {
  using wire = await wiredDatabase(suite.cluster);
  await using pair = await startPair(wire.url, wire.wiredUrl);
  // The drain then waits for the database.
  wire.hold();
  const exited = pair.standby.stop();
  await pair.standby.untilHealth("draining");
  const tab = await RawTab.open(pair.standby.url, "late");
  expect(await tab.untilClosed()).toMatchObject({ code: 1012 });
  wire.release();
  expect(await exited).toBe(0);
});
