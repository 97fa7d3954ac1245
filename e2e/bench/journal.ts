// How many events the journal commits, and how soon a feed reader has one.
import { createClient } from "@tabwatch/api";
import type { Cluster } from "../support/postgres.ts";
import { ADMIN_KEY } from "../support/server.ts";
import { until } from "../support/wait.ts";
import { Fleet } from "./fleet.ts";
import { judge } from "./report.ts";
import { startTabwatch } from "./stage.ts";
import { cpuMs, quantile } from "./usage.ts";

const tabCount = 1000;
const inFlightPerTab = 10;
const tickMs = 5;

/** Offers `perSecond` events across all tabs, and holds back only where a tab has too many unacknowledged. */
export async function emitFrom(fleet: Fleet, perSecond: number, forMs: number, counts = new Map()) {
  const tabs = [...fleet.tabs];
  let acknowledged = 0;
  let sent = 0;
  for (const tab of tabs) {
    if (!counts.has(tab)) counts.set(tab, { n: 0, done: 0 });
    tab.onFrame = ({ t }) => t === "emitted" && ++counts.get(tab).done && acknowledged++;
  }
  const startedAt = performance.now();
  for (let turn = 0; performance.now() - startedAt < forMs; await Bun.sleep(tickMs)) {
    for (; turn < ((performance.now() - startedAt) * perSecond) / 1000; turn++) {
      const tab = tabs[turn % tabs.length];
      const count = counts.get(tab);
      if (count.n - count.done >= inFlightPerTab) continue;
      tab.send({ t: "emit", n: ++count.n, name: "saved", data: { words: 120, at: performance.now() } });
      sent++;
    }
  }
  await until("every acknowledgement", () => acknowledged === sent);
  return { sent, counts, perSecond: (1000 * sent) / (performance.now() - startedAt) };
}

/** The journal's rate, and what each event costs the server. */
export async function saturateJournal(server: { url: string; process: { pid: number } }, fleet: Fleet, forMs: number) {
  await fleet.join(tabCount, (index) => `emitting-${index % 100}`, "hidden");
  const warm = await emitFrom(fleet, 20_000, 2000);
  const before = cpuMs(server.process.pid);
  const run = await emitFrom(fleet, 45_000, forMs, warm.counts);
  return { ...run, sent: warm.sent + run.sent, eventUs: (1000 * (cpuMs(server.process.pid) - before)) / run.sent };
}

export async function benchJournal(cluster: Cluster) {
  await using server = await startTabwatch(cluster);
  using fleet = new Fleet(server.url);
  const { sent, counts, perSecond, eventUs } = await saturateJournal(server, fleet, 30_000);
  judge(`Events a second for 30 s (${eventUs.toFixed(0)} µs of server CPU each)`, perSecond, "at least", 20_000);
  judge(
    "Acknowledged events that are not stored once",
    Math.abs(sent - (await server.count("events where kind = 'app-event'"))),
    "at most",
    0,
  );

  const delays: number[] = [];
  const stop = new AbortController();
  const open = Promise.withResolvers<void>();
  const reading = (async () => {
    const feed = createClient({ url: server.url, key: ADMIN_KEY }).feed(
      { last: 0 },
      { signal: stop.signal, onOpen: open.resolve },
    );
    for await (const { event } of feed)
      if (event.kind === "app-event") delays.push(performance.now() - event.data.data.at);
  })();
  await open.promise;
  const steady = await emitFrom(fleet, 1000, 15_000, counts);
  await until("the reader to have them all", () => delays.length === steady.sent);
  stop.abort();
  await reading;
  judge(
    `From emit to feed reader at 1,000 a second, p99 (median ${quantile(delays, 0.5).toFixed(1)} ms)`,
    quantile(delays, 0.99),
    "at most",
    100,
    " ms",
  );
}
