// A tab has its socket's limits on every other route too.
import { expect, test } from "bun:test";
import { identityHeader, messageBurst, messagesPerSecond } from "@tabwatch/protocol";
import { join } from "../../support/data-stage.ts";
import { newIdentity, RawTab } from "../../support/raw-tab.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";

const suite = useSuite();
const post = (path, body, headers?) => suite.server.api.as(null).request("POST", path, body, headers);
const signal = ({ room, identity }, fields) => post(`/api/rooms/${room}/signals`, { ...identity, ...fields });
const reportOf = (tabwatch) => post("/api/reports", [{ type: "crash", body: { crash_report_api: { tabwatch } } }]);
const named = expect.stringContaining("the limit messagesPerSecond (");

/** Sends until one is refused, and gives that answer. */
async function flood(send) {
  for (let sent = 0; sent < 4 * messageBurst; ) {
    const answers = await Promise.all(Array.from({ length: 50 }, () => send(++sent)));
    const refused = answers.find(({ status }) => status === 429);
    if (refused) return refused.text();
  }
}

test("a tab that floods signals is refused, journals no more than its socket could, and keeps its goodbye", async () => {
  const { api } = suite.server;
  const tab = await join(suite.server, "signals");
  const startedAt = performance.now();
  let seq = 1e6;
  const flap = () => signal(tab, { t: "beat", seq: ++seq, lagMs: seq % 2 ? 5000 : 0 });
  for (const _round of [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]) expect(await flood(flap)).toEqual(named);
  const allowed = messageBurst + ((performance.now() - startedAt) / 1000) * (messagesPerSecond + 1);
  expect((await api.events({ room: "signals", kind: "tab-state", limit: "1000" })).length).toBeLessThan(allowed);

  expect(await flood(flap)).toEqual(named);
  expect((await signal(tab, { t: "goodbye", cause: "goodbye" })).status).toBe(200);
  tab.crash();
  await api.untilTab("signals", tab.id, { state: "closed", cause: "goodbye" });
});

test("a stranger who knows a tab's ids spends none of its allowance", async () => {
  const tab = await join(suite.server, "stranger");
  const stranger = { room: tab.room, identity: { ...tab.identity, secret: newIdentity().secret } };
  await flood((seq) => signal(stranger, { t: "beat", seq, lagMs: 0 }));
  const own = await Promise.all(Array.from({ length: 100 }, () => signal(tab, { t: "status", status: {} })));
  expect(own.filter(({ ok }) => !ok)).toEqual([]);
});

test("a tab's uploads and crash reports count as its messages", async () => {
  const uploader = await join(suite.server, "uploads");
  const headers = { [identityHeader]: Object.values(uploader.identity).join(" ") };
  expect(await flood(() => post("/api/rooms/uploads/commands/none/upload", "bytes", headers))).toEqual(named);

  const nonce = newIdentity().secret;
  const reporter = await join(suite.server, "reports", undefined, { nonce });
  expect(await flood(() => signal(reporter, { t: "status", status: {} }))).toEqual(named);
  expect(await flood(() => reportOf(nonce))).toEqual(named);
});

test("strangers' crash reports keep no tab's own out", async () => {
  const nonce = newIdentity().secret;
  await join(suite.server, "reported", undefined, { nonce });
  const madeUp = () => reportOf(newIdentity().secret);
  expect(await flood(madeUp)).toContain("lookUpsPerSecond");
  const answers = await Promise.all(Array.from({ length: 100 }, (_, n) => (n < 90 ? madeUp() : reportOf(nonce))));
  expect(answers.slice(90).filter(({ ok }) => !ok)).toEqual([]);
});

test("a tab cannot have a new burst with each new socket, and is not called gone for trying", async () => {
  const { url, api } = suite.server;
  const [token, identity] = [await api.token("sockets"), newIdentity()];
  let refusal = null;
  for (let opened = 0; opened < 20 && !refusal; opened++) {
    const tab = await RawTab.open(url, "sockets");
    tab.hello(token, identity);
    await until("an answer", () => tab.frames.length > 0 || tab.closed);
    refusal = tab.closed;
    if (refusal) break;
    for (let seq = 1; seq < messageBurst - 10; seq++) tab.send({ t: "beat", seq, lagMs: 0 });
    tab.crash();
    await tab.untilClosed();
  }
  expect(refusal).toEqual({ code: 1013, reason: named });
  // The refused hello has shown that the page outlived its socket.
  await api.untilTab("sockets", identity.tab, { state: "unreachable" });
  expect((await api.events({ room: "sockets" })).filter(({ state }) => /crashed|vanished/.test(state))).toEqual([]);
});
