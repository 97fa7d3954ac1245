// Counts things as they happen. A beat passes through none of this.
import type { Batch } from "@tabwatch/presence";
import * as constants from "@tabwatch/protocol/constants";
import type { Context, MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import { counters, histograms } from "./metrics.ts";

const loopProbeMs = 100;
const methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/** Every refusal names its limit. A message may also quote the sender, so only a real limit's name counts. */
export function countRefusal(message: string) {
  const limit = /the limit (\w+) \(/.exec(message)?.[1];
  if (limit && Object.hasOwn(constants, limit)) counters.refusals.inc({ limit });
}

export function countBatch({ events, commands }: Batch) {
  const accepted = new Map(commands.map(({ record: { room, id, acceptedStamp } }) => [`${room} ${id}`, acceptedStamp]));
  for (const { kind, state, room, stamp, data } of events) {
    if (kind === "tab-state" && state) counters.stateChanges.inc({ state });
    else if (kind === "leader-changed") counters.leaderChanges.inc();
    // One with `from` is a late result, for a command that has been counted.
    else if (kind === "command-settled" && !data.from) {
      const labels = { outcome: data.outcome as string };
      counters.commands.inc(labels);
      histograms.commands.observe(labels, Math.max(0, stamp - (accepted.get(`${room} ${data.id}`) ?? stamp)) / 1000);
      if (data.reason === "over-limit") countRefusal(data.because as string);
    }
  }
}

/** The pattern of the route that answers, past any middleware. */
export const routeOf = (c: Context) => matchedRoutes(c).find(({ method }) => method !== "ALL")?.path ?? "/*";

export const countRequests: MiddlewareHandler = async (c, next) => {
  const method = methods.includes(c.req.method) ? c.req.method : "other";
  await next();
  const route = routeOf(c);
  // Bun itself answers an upgrade, and the handler's response is a placeholder.
  const status = route.endsWith("/socket") && c.res.ok ? 101 : c.res.status;
  counters.requests.inc({ method, route, status });
};

export function watchEventLoop() {
  const dueAt = performance.now() + loopProbeMs;
  setTimeout(() => {
    histograms.loopDelay.observe(Math.max(0, performance.now() - dueAt) / 1000);
    watchEventLoop();
  }, loopProbeMs).unref();
}
