import { afterEach, beforeAll, expect, test } from "bun:test";
import { decodeJwt, SignJWT, UnsecuredJWT } from "jose";
import { RawTab, useServer } from "./testing/index.ts";

const server = useServer();
const room = "shared";
const overTheLimit = "x".repeat(1024 * 1024 + 1);
const tooDeep = `${"[".repeat(100)}${"]".repeat(100)}`;
let token: string;
let bystander: RawTab;
let emitted = 0;

beforeAll(async () => {
  token = await server.api.token(room);
  bystander = await RawTab.join(server.url, room, token);
});

// Whatever a test sent, the room's first tab still leads and is still journaled, and no stack trace was printed.
afterEach(async () => {
  const { api } = server;
  bystander.send({ t: "emit", n: ++emitted, name: "unharmed", data: emitted });
  await api.untilEvent(room, { tab: bystander.id, data: { name: "unharmed", data: emitted } });
  expect(await api.tab(room, bystander.id)).toMatchObject({ state: "present", leader: true });
  expect(server.log).not.toMatch(/^\s+at /m);
});

async function closeAfter(speak) {
  const tab = await RawTab.open(server.url, room);
  speak(tab);
  const close = await tab.untilClosed();
  expect(tab.frames).toEqual([]);
  return close;
}

test.each([
  ["malformed JSON", "POST", "/api/rooms/shared/tokens", '{"user":', 400, /JSON/],
  ["a wrong type", "POST", "/api/rooms/shared/tokens", { ttlSeconds: "soon" }, 400, /ttlSeconds/],
  ["an unknown role", "POST", "/api/keys", { role: "root" }, 400, /role/],
  ["JSON nested too deeply", "POST", "/api/keys", tooDeep, 400, /maxJsonDepth/],
  ["an oversized body", "POST", "/api/keys", { role: overTheLimit }, 413, /maxMessageBytes/],
  ["a bad room name", "GET", "/api/rooms/no%2Fslash/tabs", undefined, 400, /room/],
  ["a blank holder in a release", "DELETE", "/api/rooms/shared/holders/%20?lease=1", undefined, 400, /name/],
  ["a NUL in a room name", "GET", "/api/events?room=a%00b", undefined, 400, /room/],
  ["a bad cursor", "GET", "/api/events?after=yesterday", undefined, 400, /after|cursor/],
  ["a mistyped filter", "GET", "/api/tabs?stat=hung", undefined, 400, /stat: .*state/],
  ["a repeated filter", "GET", "/api/tabs?state=hung&state=busy", undefined, 400, /state: .*more than once/],
  ["a query in place of a body", "POST", "/api/rooms/shared/end?force=true", undefined, 400, /force: .*no query/],
  ["too many events", "GET", "/api/events?last=5000", undefined, 400, /last: .*maxPageSize/],
  ["a cut id", "POST", "/api/rooms/shared/commands", { name: "ping", load: "abcd" }, 400, /load: .*whole id/],
  ["a wildcard host", "POST", "/api/rooms/shared/tokens", { origins: ["https://*.a.test"] }, 400, /origins/],
  ["a token in place of its id", "DELETE", "/api/rooms/shared/tokens/eyJhbGc.eyJyb29t.c2ln", undefined, 400, /the id/],
  ["a bad page size", "GET", "/api/tabs?limit=-1", undefined, 400, /limit/],
  ["an unknown tab", "GET", `/api/rooms/shared/tabs/${crypto.randomUUID()}`, undefined, 404, /tab/],
  ["a malformed signal", "POST", "/api/rooms/shared/signals", "goodbye", 400, /JSON/],
])("%s gets a typed error that names the cause", async (_name, method, path, body, status, cause) => {
  const response = await server.api.request(method, path, body);
  expect({ status: response.status, ...(await response.json()) }).toEqual({
    status,
    error: { code: expect.stringMatching(/^[a-z_-]+$/), message: expect.stringMatching(cause) },
  });
});

test.each([
  ["malformed JSON", (tab) => tab.send("{"), /JSON/],
  ["JSON that is no frame", (tab) => tab.send("null"), /frame|object/],
  ["a bad tab id", (tab) => tab.hello(token, { tab: "first" }), /tab/],
  ["an unsupported version", (tab) => tab.hello(token, { v: 99 }), /version|\bv\b/],
  ["too many labels", (tab) => tab.hello(token, { labels: { ...Array(33).fill("a") } }), /maxLabels/],
])("a first frame with %s is refused by name", async (_name, speak, cause) => {
  const { code, reason } = await closeAfter(speak);
  expect(code).toBeWithin(4500, 5000);
  expect(reason).toMatch(cause);
});

test("a forged token is refused with 4501", async () => {
  const claims = decodeJwt(token);
  const [header, , signature] = token.split(".");
  const forgeries = [
    "nonsense",
    new UnsecuredJWT(claims).encode(),
    await new SignJWT(claims).setProtectedHeader({ alg: "HS256" }).sign(new Uint8Array(32)),
    [header, Buffer.from(JSON.stringify({ ...claims, sub: "boss" })).toString("base64url"), signature].join("."),
  ];
  for (const forged of forgeries) expect(await closeAfter((tab) => tab.hello(forged))).toMatchObject({ code: 4501 });
});

test("a token that expires closes its socket with 4401, and opens no other", async () => {
  const brief = await server.api.token(room, { ttlSeconds: 2 });
  const tab = await RawTab.join(server.url, room, brief);
  expect(await tab.untilClosed()).toMatchObject({ code: 4401 });
  expect(await closeAfter((tab) => tab.hello(brief))).toMatchObject({ code: 4401 });
});

test("an oversized frame closes only its own socket", async () => {
  const tab = await RawTab.join(server.url, room, token);
  tab.send({ t: "emit", n: 1, name: "large", data: overTheLimit });
  expect((await tab.untilClosed()).code).toBeOneOf([1009, 4500]);
});

test("a flood closes only its own socket, with 1013", async () => {
  const tab = await RawTab.join(server.url, room, token);
  for (let seq = 0; seq < 1000; seq++) tab.send({ t: "beat", seq, lagMs: 0 });
  expect(await tab.untilClosed()).toMatchObject({ code: 1013 });
});

test("a socket that never says hello is closed, and not for good", async () => {
  expect(await closeAfter(() => {})).toMatchObject({ code: 4408 });
});

test("a goodbye with the wrong secret ends no tab", async () => {
  const goodbye = { t: "goodbye", cause: "disconnected", ...bystander.identity, secret: "0".repeat(32) };
  await server.api.as(null).request("POST", `/api/rooms/${room}/signals`, goodbye);
  expect(await server.api.tab(room, bystander.id)).toMatchObject({ state: "present" });
});

test("unknown fields and frames are ignored, and text that PostgreSQL cannot hold is mended", async () => {
  const { api, url } = server;
  const [sent, kept] = ["a\0b\ud800c'); --", "a\ufffdb\ufffdc'); --"];
  const tab = await RawTab.join(url, room, token, { fromTheFuture: true, build: sent, labels: { [sent]: sent } });
  tab.send({ t: "from-the-future" });
  tab.send({ t: "emit", n: 1, name: sent, data: { [sent]: sent } });

  const event = await api.untilEvent(room, { kind: "app-event", tab: tab.id });
  expect(event.data).toMatchObject({ name: kept, data: { [sent]: sent } });
  expect(await api.tab(room, tab.id)).toMatchObject({ state: "present", build: kept, labels: { [kept]: kept } });
});

test("a flood of large events closes only its own socket", async () => {
  const tab = await RawTab.join(server.url, room, token);
  for (let n = 1; n <= 20; n++) tab.send({ t: "emit", n, name: "large", data: "x".repeat(1_000_000) });
  expect(await tab.untilClosed()).toMatchObject({ code: 1013, reason: expect.stringContaining("messagesPerSecond") });
});
