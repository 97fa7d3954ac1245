// The real gateway, engine and core, with connections that only record what they are given.
import { expect, test } from "bun:test";
import {
  closeAbnormal,
  closeBadFrame,
  closeInvalidToken,
  closeNoHello,
  closeOverLimit,
  closeRestarting,
  fastBeatMs,
  gatherMs,
  helloMs,
  idleConnectionMs,
  leaseTrustMs,
  maxSocketBacklogBytes,
  messageBurst,
  missedBeats,
} from "@tabwatch/protocol";
import { TokenError } from "../auth/tokens.ts";
import { startEngine, testParts } from "../engine/testing/test-engine.ts";
import { runCommand } from "../features/commands/operations.ts";
import { Gateway } from "./gateway.ts";

const tokens = {
  requireSecret: async () => {},
  async verify(token) {
    if (token === "forged") throw new TokenError(closeInvalidToken, "invalid token: forged");
    return { user: null, can: ["lead", "emit"], tokenId: token, issuedStamp: 0, expiresStamp: null };
  },
};

function startGateway() {
  const parts = testParts();
  const gateway = new Gateway(parts);
  const started = startEngine(parts, (effect) => gateway.carryOut(effect));
  const caller = {
    engine: started.engine,
    tokens,
    room: "office",
    transport: "websocket",
    origin: null,
    browser: null,
    forwarded: false,
  };

  function connect() {
    const tab = { frames: [], closeCode: null, bufferedBytes: 0 };
    const connection = {
      send: (text) => tab.frames.push(JSON.parse(text)) && (tab.bufferedBytes > 0 ? -1 : text.length),
      ping() {},
      close: (code) => (tab.closeCode ??= code),
      getBufferedAmount: () => tab.bufferedBytes,
    };
    const socket = gateway.open(connection, caller);
    const send = (frame) => gateway.message(socket, JSON.stringify(frame));
    const identity = { tab: crypto.randomUUID(), load: crypto.randomUUID(), secret: "0".repeat(32) };
    const hello = (token = "good") =>
      send({ t: "hello", v: 1, token, ...identity, visibility: "visible", ready: true });
    const received = (type) => tab.frames.filter(({ t }) => t === type);
    return Object.assign(tab, { send, hello, received });
  }

  async function join(token) {
    const tab = connect();
    tab.hello(token);
    await parts.clock.advance();
    return tab;
  }

  return { ...started, gateway, caller, connect, join };
}

test("a tab is welcomed, and its event acknowledged, only after the commit", async () => {
  const { join, store, clock } = startGateway();
  store.commitMs = 100;
  const tab = await join();
  expect(tab.frames).toEqual([]);
  await clock.advance(100);
  expect(tab.received("welcome")).toHaveLength(1);

  tab.send({ t: "emit", n: 1, name: "saved" });
  await clock.advance(99);
  expect([tab.received("emitted"), store.kinds.includes("app-event")]).toEqual([[], false]);
  await clock.advance(101);
  expect([tab.received("emitted"), store.kinds.includes("app-event")]).toEqual([[{ t: "emitted", n: 1 }], true]);
});

test("a tab's silence counts from its welcome, however long that waited for its commit", async () => {
  const { join, store, clock } = startGateway();
  const states = () => store.events.flatMap(({ state }) => state ?? []);
  store.commitMs = 4500;
  await join();
  store.commitMs = 0;
  await clock.advance(4500 + missedBeats * fastBeatMs);
  expect(states()).toEqual(["present"]);
  await clock.advance(fastBeatMs);
  expect(states()).toEqual(["present", "unreachable"]);
});

test("a list of handlers that the core has takes no room in the journal, even when it is sent whole", async () => {
  const { join, engine, clock } = startGateway();
  const [first, second, third] = [await join(), await join(), await join()];
  const listing = (text) => ({ t: "handlers", handlers: [{ name: "a", inputSchema: { a: text.repeat(9000) } }] });
  first.send(listing("a"));
  engine.takesBytes = () => false;
  second.send(listing("a"));
  second.send({ ...listing("a"), started: [] });
  third.send(listing("b"));
  await clock.advance();
  expect([second.closeCode, second.received("problem"), third.closeCode]).toEqual([null, [], closeOverLimit]);
});

test("a hello with a forged or a revoked token is refused for good, and stores no tab", async () => {
  const { join, store, gateway } = startGateway();
  store.room("office").revocations.push({ room: "office", by: "token", subject: "revoked", stamp: 1 });
  for (const token of ["forged", "revoked", null])
    expect(await join(token)).toMatchObject({ closeCode: closeInvalidToken, frames: [] });
  expect([store.events, gateway.size]).toEqual([[], 0]);
});

test("a hello while the database is away is told to come back", async () => {
  const { join, store } = startGateway();
  store.away = true;
  expect(await join()).toMatchObject({ closeCode: closeRestarting, frames: [] });
});

test("a connection that says no hello in time is closed, and one that did stays", async () => {
  const { connect, join, clock, refusals } = startGateway();
  const [silent, tab] = [connect(), await join()];
  await clock.advance(helloMs - 1);
  expect(silent.closeCode).toBeNull();
  await clock.advance(1);
  expect([silent.closeCode, tab.closeCode, refusals]).toEqual([closeNoHello, null, ["helloMs"]]);
});

test("a bad frame closes a connection before its hello, and is only reported after it", async () => {
  const { connect, join } = startGateway();
  const [early, tab] = [connect(), await join()];
  for (const sender of [early, tab]) sender.send({ t: "claim", n: "one" });
  expect([early.closeCode, tab.closeCode, tab.received("problem").length]).toEqual([closeBadFrame, null, 1]);
});

test("a slow connection is closed once its backlog is over the limit", async () => {
  const { join, clock, refusals } = startGateway();
  const tab = await join();
  tab.bufferedBytes = maxSocketBacklogBytes;
  tab.send({ t: "emit", n: 1, name: "saved" });
  await clock.advance();
  expect([tab.received("emitted").length, tab.closeCode]).toEqual([1, null]);
  tab.bufferedBytes++;
  tab.send({ t: "emit", n: 2, name: "saved" });
  await clock.advance();
  expect([tab.closeCode, refusals]).toEqual([closeOverLimit, ["maxSocketBacklogBytes"]]);
});

test("a connection over its rate is closed, and the others are not", async () => {
  const { join } = startGateway();
  const [flooder, other] = [await join(), await join()];
  for (let sent = 1; sent < messageBurst; sent++) flooder.send({ t: "from-a-later-release" });
  expect(flooder.closeCode).toBeNull();
  for (const tab of [flooder, other]) tab.send({ t: "from-a-later-release" });
  expect([flooder.closeCode, other.closeCode]).toEqual([closeOverLimit, null]);
});

test("closing every connection for a restart is no evidence about the tabs", async () => {
  const { join, gateway, store, clock, engine } = startGateway();
  const tab = await join();
  const kinds = store.kinds;
  await gateway.closeAll(engine);
  await clock.advance(1000);
  expect([tab.closeCode, gateway.size, store.kinds]).toEqual([closeRestarting, 0, kinds]);
});

test("two gateways in one process each have their own rate of look-ups", () => {
  const [one, other] = [startGateway().gateway, startGateway().gateway];
  while (one.mayLookUpTab());
  expect(other.mayLookUpTab()).toBe(true);
});

test("a probe is answered before the hello", () => {
  const tab = startGateway().connect();
  tab.send({ t: "probe" });
  expect(tab).toMatchObject({ frames: [{ t: "probe" }], closeCode: null });
});

test("a repeated poll gets its answer again and does nothing, and a quiet connection is dropped", async () => {
  const { gateway, caller, clock, store } = startGateway();
  const identity = { tab: crypto.randomUUID(), load: crypto.randomUUID(), secret: "0".repeat(32) };
  const poll = (n, ...frames) => {
    const lines = [{ connection: identity.secret, n }, ...frames].map((line) => JSON.stringify(line));
    return gateway.polled.poll({ ...caller, transport: "http" }, lines.join("\n"));
  };
  const hello = { t: "hello", v: 1, token: "good", ...identity };
  poll(0, hello);
  await clock.advance(100);
  const welcomed = poll(1, { t: "probe" });
  expect(welcomed.frames.map((frame) => JSON.parse(frame).t)).toEqual(["welcome", "probe"]);
  expect(poll(1, { t: "probe" })).toEqual(welcomed);
  expect([poll(0, hello).closed.code, poll(3).closed.code]).toEqual([closeAbnormal, closeAbnormal]);
  expect([poll(2), gateway.size, store.kinds.includes("tab-reconnected")]).toEqual([{ frames: [] }, 1, false]);

  await clock.advance(idleConnectionMs);
  expect([gateway.size, poll(3).closed.code]).toEqual([0, closeRestarting]);
});

test("no frames are kept for a poller that has shown no good token", () => {
  const { gateway, caller } = startGateway();
  const identity = { tab: crypto.randomUUID(), load: crypto.randomUUID(), secret: "0".repeat(32) };
  const hello = { t: "hello", v: 1, token: "forged", ...identity };
  const lines = [{ connection: identity.secret, n: 0 }, { t: "probe" }, hello, { t: "claim", n: "one" }];
  const body = lines.map((line) => JSON.stringify(line)).join("\n");
  expect(gateway.polled.poll({ ...caller, transport: "http" }, body).frames).toEqual([]);
});

test("a command that its page accepts at once takes two commits, and one that it does not is stored soon", async () => {
  const { join, engine, store, clock } = startGateway();
  const tab = await join();
  tab.send({ t: "handlers", handlers: [{ name: "save" }], started: [] });
  await clock.advance(100);
  const before = store.head.batch;
  const run = (id) => runCommand(engine, "office", { id, name: "save" }, { id: "key", role: "caller" });
  const answered = run("first");
  for (const t of ["accept", "result"]) {
    await clock.advance(5);
    tab.send({ t, id: "first" });
  }
  await clock.advance();
  expect([(await answered).outcome, store.head.batch - before]).toEqual(["answered", 2]);

  run("second");
  await clock.advance(2 * gatherMs);
  expect(store.head.batch - before).toBe(3);
});

test("a tab is not called silent while the lease's renewal, which waits in line with its beats, is unanswered", async () => {
  const { join, engine, clock, store } = startGateway();
  const states = () => store.events.flatMap(({ state }) => state ?? []);
  await join();
  await clock.advance(fastBeatMs);
  engine.trustedUntil = clock.now() + leaseTrustMs;
  await clock.advance(leaseTrustMs - 100);
  expect(states()).toEqual(["present"]);
  engine.trustedUntil = clock.now() + leaseTrustMs;
  await clock.advance(fastBeatMs);
  expect(states()).toEqual(["present", "unreachable"]);
});
