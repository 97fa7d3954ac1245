import type { Context, MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import type { Metrics } from "../../base/metrics.ts";

const methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/** The pattern of the route that answers, past any middleware. */
export const routeOf = (c: Context) => matchedRoutes(c).find(({ method }) => method !== "ALL")?.path ?? "/*";

export const countRequests =
  ({ counters }: Metrics): MiddlewareHandler =>
  async (c, next) => {
    const method = methods.includes(c.req.method) ? c.req.method : "other";
    await next();
    const route = routeOf(c);
    // Bun itself answers an upgrade, and the handler's response is a placeholder.
    const status = route.endsWith("/socket") && c.res.ok ? 101 : c.res.status;
    counters.requests.inc({ method, route, status });
  };
