import { type ApiErrorBody, BadInput, refusalHeader, versionHeader } from "@tabwatch/protocol";
import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import { version } from "../../../package.json";
import { ApiError, CursorExpired } from "./base/api-error.ts";
import { log } from "./base/log.ts";
import type { Metrics } from "./base/metrics.ts";
import { DatabaseError } from "./db/database.ts";
import { resultRoutes } from "./features/commands/result-routes.ts";
import { commandRoutes } from "./features/commands/routes.ts";
import { erasureRoutes } from "./features/erasure/routes.ts";
import { exportRoutes } from "./features/events/export-routes.ts";
import { eventRoutes } from "./features/events/routes.ts";
import { summaryRoutes } from "./features/history/routes.ts";
import { holdRoutes } from "./features/holds/routes.ts";
import { credentialRoutes } from "./features/keys/routes.ts";
import { mcpRoutes } from "./features/mcp/routes.ts";
import { countRequests, routeOf } from "./features/monitoring/count-requests.ts";
import { metricRoutes } from "./features/monitoring/routes.ts";
import { mountDescription } from "./features/openapi/routes.ts";
import { roomRoutes } from "./features/rooms/routes.ts";
import { sessionRoutes } from "./features/sign-in/routes.ts";
import { tabsOwnRoutes } from "./features/signals/routes.ts";
import { webhookRoutes } from "./features/webhooks/routes.ts";
import { mount } from "./http/route.ts";
import { type Env, healthOf, type Runtime } from "./runtime.ts";

/** By their heading in the reference. */
const sections = {
  "Rooms and tabs": roomRoutes,
  Commands: [...commandRoutes, ...resultRoutes, ...mcpRoutes],
  "Holds and ending": holdRoutes,
  Events: [...eventRoutes, ...exportRoutes],
  Webhooks: webhookRoutes,
  Summaries: summaryRoutes,
  "Keys and tokens": credentialRoutes,
  Erasure: erasureRoutes,
  "Sign-in": sessionRoutes,
  Monitoring: metricRoutes,
  "Called by tabs": tabsOwnRoutes,
};

export const routes = Object.values(sections).flat();

function asApiError(error: unknown, c: Context) {
  if (error instanceof ApiError) return error;
  if (error instanceof BadInput) return new ApiError(400, "bad-request", error.message, error.limit);
  if (error instanceof DatabaseError && error.passing) {
    return new ApiError(503, "database-away", "The database is away. Try again in a moment.");
  }
  log.bug("a request", error, { method: c.req.method, route: routeOf(c) });
  return new ApiError(500, "internal", "Something went wrong in the server. Its log says what.");
}

function answerError(error: unknown, c: Context, metrics: Metrics) {
  const { status, code, message, limit } = asApiError(error, c);
  metrics.countRefusal(limit);
  if (status === 503) c.header("retry-after", "1");
  if (status === 401) c.header("www-authenticate", "Bearer");
  // The SDK gives up for good on a refusal, and these two pass.
  if (status < 500 && status !== 408 && status !== 429) c.header(refusalHeader, "1");
  const cursor = error instanceof CursorExpired ? error.cursor : undefined;
  return c.json({ error: { code, message, cursor } } satisfies ApiErrorBody, status);
}

export function createApp(runtime: Runtime) {
  const app = new Hono<Env>({ strict: false });
  app.onError((error, c) => answerError(error, c, runtime.metrics));
  app.use(countRequests(runtime.metrics));

  app.use("/api/*", (c, next) => {
    c.header("cache-control", "no-store");
    c.header("x-content-type-options", "nosniff");
    c.header(versionHeader, version);
    return next();
  });
  app.get("/api/health/live", (c) => c.text("live"));
  app.get("/api/health/ready", (c) => {
    const health = healthOf(runtime);
    return c.text(health, health === "ready" ? 200 : 503);
  });

  app.get("/api/health/serving", (c) => {
    const health = healthOf(runtime);
    const serving = health === "ready" || (health !== "draining" && runtime.services?.forwarder);
    return serving ? c.text("serving") : c.text(health, 503);
  });

  // After the health checks, which a balancer may send with any Host or none.
  app.use((c, next) => {
    if (!URL.canParse(c.req.url)) throw new BadInput("Host: must be a host name, with or without a port");
    return next();
  });

  const anyOrigin = cors({ allowMethods: ["POST"], exposeHeaders: [refusalHeader], maxAge: 86_400 });
  for (const { access, method, path } of routes) if (access === "tab" && method !== "GET") app.use(path, anyOrigin);
  for (const spec of routes) mount(app, spec, runtime);
  mountDescription(app, sections, runtime);

  const noRoute = (c: Context) => {
    throw new ApiError(404, "not-found", `There is no route ${c.req.method} ${c.req.path}.`);
  };
  app.all("/api/*", noRoute);
  app.get("*", async (c) => (await runtime.assets).fetch(c.req.raw));
  app.notFound((c) => answerError(new ApiError(404, "not-found", "There is no such route."), c, runtime.metrics));
  return app;
}
