import { tabStates } from "@tabwatch/protocol";
import { version } from "../../../../../package.json";
import type { Metrics } from "../../base/metrics.ts";
import { requireUnconfined, route } from "../../http/route.ts";
import type { Services } from "../../runtime.ts";
import { scraperKeys } from "./scrapers.ts";

/** Reads only sums that are kept up to date, so its cost does not grow with the tabs. */
function readGauges({ writer, gateway, forwarder, dispatcher }: Services, { gauges, counters }: Metrics) {
  const { engine } = writer;
  // A writer that has lost its database may have been succeeded, and two would count each tab twice.
  const totals = engine?.ready ? engine.totals : null;
  gauges.info.set({ version }, 1);
  gauges.writer.set(totals ? 1 : 0);
  gauges.databaseUp.set(writer.databaseAway ? 0 : 1);
  for (const state of tabStates) gauges.tabs.set({ state }, totals?.openTabs[state] ?? 0);
  gauges.roomsInMemory.set(engine?.step((presence) => presence.roomsInMemory) ?? 0);
  gauges.missingRooms.set(totals?.missingRooms ?? 0);
  gauges.sockets.set({ kind: "served" }, gateway.size);
  gauges.sockets.set({ kind: "forwarded" }, forwarder?.sockets.size ?? 0);
  gauges.backlogEvents.set(engine?.backlog.events ?? 0);
  gauges.backlogBytes.set(engine?.backlog.bytes ?? 0);

  const { failing, backlog, lagMs } = dispatcher.totals;
  gauges.failingWebhooks.set(failing);
  gauges.webhookBacklog.set(backlog);
  gauges.webhookLag.set(lagMs / 1000);
  counters.webhookAttempts.reset();
  for (const [result, count] of Object.entries(dispatcher.attempts)) counters.webhookAttempts.inc({ result }, count);

  const { user, system } = process.cpuUsage();
  counters.cpu.reset();
  counters.cpu.inc((user + system) / 1e6);
  gauges.memory.set(process.memoryUsage.rss());
  gauges.startTime.set(performance.timeOrigin / 1000);
}

export const metricRoutes = [
  route({
    name: "getMetrics",
    summary: "Read this process's metrics for Prometheus, with a key that has no prefix",
    method: "GET",
    path: "/metrics",
    access: "observer",
    keys: scraperKeys,
    servedBy: "any-process",
    answer: null,
    statuses: [200],
    media: ["text/plain"],
    async handle(call) {
      requireUnconfined(call.principal);
      const { metrics } = call.runtime;
      const { registry } = metrics;
      readGauges(call, metrics);
      return call.c.body(await registry.metrics(), 200, {
        "content-type": registry.contentType,
        "cache-control": "no-store",
      });
    },
  }),
];
