import { allAtOnce } from "../../support/cases.ts";
import { expect, test } from "../../support/fixtures.ts";
import { Server } from "../../support/server.ts";
import { startTcpBalancer } from "../../support/tcp-balancer.ts";
import { until } from "../../support/wait.ts";
import { countTo, openWatchedTab } from "../../support/watched-tab.ts";

/** Answers on the port of a server that has stopped, as its proxy would, and keeps the signals that come. */
function standIn({ port }, answer) {
  const signals = [];
  const listener = Bun.serve({
    hostname: "127.0.0.1",
    port,
    async fetch(request) {
      if (request.method === "POST") signals.push({ ...(await request.json()), at: Date.now() });
      return answer(new URL(request.url).pathname, signals.length);
    },
  });
  return { signals, [Symbol.asyncDispose]: () => listener.stop(true) };
}

const proxyError = (status) =>
  Response.json({ error: { message: "from a proxy" } }, { status, headers: { "access-control-allow-origin": "*" } });

test("the SDK finds its way back", async ({ realBrowser: browser, site, cluster, server: steady }) => {
  const open = ({ api }, room, more = {}) => openWatchedTab({ browser, site, api, room, ...more });
  // One by one, and before any case begins: a start keeps a core busy.
  await using servers = new AsyncDisposableStack();
  const start = async () => servers.use(await Server.start(await cluster.createDatabase()));
  const [killed, stopped, proxied, refusing] = [await start(), await start(), await start(), await start()];

  await allAtOnce({
    async "offline comes 1.5 s after a loss, and 1,000 events wait"(room) {
      const tab = await open(killed, room);
      const lostAt = Date.now();
      await killed.stop("SIGKILL");
      const afterMs = (await tab.untilNoticed("offline")) - lostAt;
      expect(afterMs).toBeGreaterThanOrEqual(1500);
      expect(afterMs).toBeLessThan(6500);

      await tab.page.evaluate("while (emits.length < 1005) emitNext()");
      await killed.restart();
      expect(await tab.outcomes()).toEqual([...Array(1000).fill("ok"), ...Array(5).fill("queue-full")]);
      await tab.page.evaluate(`tab.emit("count", 1000)`);
      expect(await tab.journaled()).toEqual(countTo(1001));
    },
    async "offline comes 6.5 s after a restart, and until then even a hidden tab keeps asking"(room) {
      const leader = await open(stopped, room);
      const hidden = await open(stopped, room, { hidden: true });
      const lostAt = Date.now();
      await stopped.stop("SIGTERM");
      await using proxy = standIn(stopped, () => proxyError(503));
      for (const tab of [leader, hidden]) {
        const offlineAt = await tab.untilNoticed("offline");
        expect(offlineAt - lostAt).toBeGreaterThanOrEqual(6500);
        expect(offlineAt - lostAt).toBeLessThan(10_000);
        const asks = proxy.signals.filter((signal) => signal.tab === tab.id && signal.at < offlineAt);
        expect(asks.length).toBeGreaterThanOrEqual(3);
      }
      expect((await leader.untilNoticed("follows")) - lostAt).toBeGreaterThanOrEqual(6000);
    },
    async "a proxy's 4xx does not stop it"(room) {
      const tab = await open(proxied, room);
      await proxied.stop("SIGKILL");
      {
        const statuses = [400, 401, 403, 404];
        await using proxy = standIn(proxied, (_, count) => proxyError(statuses[count % statuses.length]));
        await until("a try for each status", () => proxy.signals.length >= statuses.length, 30_000);
      }
      await proxied.restart();
      await tab.untilNoticed("connected");
      expect(await tab.noticed()).not.toContain("stopped");
    },
    async "the server's own 4xx does"(room) {
      const tab = await open(refusing, room);
      await refusing.stop("SIGKILL");
      await using _ = standIn(refusing, (path) => steady.api.as(null).request("POST", path, { t: "beat" }));
      await tab.untilNoticed("stopped");
      expect(await tab.page.evaluate("[tab.error.code, tab.isLeader]")).toEqual(["refused", false]);
    },
    async "a half-open socket is replaced, a leader's and a follower's"(room) {
      using nat = await startTcpBalancer([{ port: steady.port }]);
      const tabs = [await open(steady, room, { url: nat.url }), await open(steady, room, { url: nat.url })];
      nat.forget();
      for (const { page } of tabs) await page.evaluate("emitNext(); emitNext()");
      for (const tab of tabs) {
        expect(await tab.outcomes(60_000)).toEqual(["ok", "ok"]);
        expect(await tab.journaled()).toEqual([0, 1]);
        await steady.api.untilTab(room, tab.id, { state: "present", loads: 1 });
      }
      const states = (await steady.api.events({ room, kind: "tab-state" })).map(({ state }) => state);
      expect(states.filter((state) => !["loading", "present", "unreachable"].includes(state))).toEqual([]);
    },
  });
});
