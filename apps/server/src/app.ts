import { type ApiErrorBody, BadInput, refusalHeader, versionHeader } from "@tabwatch/protocol";
import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import { version } from "../../../package.json";
import { ApiError, CursorExpired } from "./api-error.ts";
import { DatabaseError } from "./db/database.ts";
import { mountDescription } from "./describe/routes.ts";
import { log } from "./log.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import { countRefusal, countRequests, routeOf } from "./metrics/count.ts";
import { metricRoutes } from "./metrics/routes.ts";
import { commandRoutes } from "./routes/commands.ts";
import { credentialRoutes } from "./routes/credentials.ts";
import { erasureRoutes } from "./routes/erasure.ts";
import { eventRoutes } from "./routes/events.ts";
import { exportRoutes } from "./routes/export.ts";
import { holdRoutes } from "./routes/holds.ts";
import { resultRoutes } from "./routes/results.ts";
import { roomRoutes } from "./routes/rooms.ts";
import { mount } from "./routes/route.ts";
import { sessionRoutes } from "./routes/session.ts";
import { summaryRoutes } from "./routes/summaries.ts";
import { tabsOwnRoutes } from "./routes/tabs-own.ts";
import { webhookRoutes } from "./routes/webhooks.ts";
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
  if (error instanceof BadInput) return new ApiError(400, "bad-request", error.message);
  if (error instanceof DatabaseError && error.passing) {
    return new ApiError(503, "database-away", "The database is away. Try again in a moment.");
  }
  log.bug("a request", error, { method: c.req.method, route: routeOf(c) });
  return new ApiError(500, "internal", "Something went wrong in the server. Its log says what.");
}

function answerError(error: unknown, c: Context) {
  const { status, code, message } = asApiError(error, c);
  countRefusal(message);
  if (status === 503) c.header("retry-after", "1");
  if (status === 401) c.header("www-authenticate", "Bearer");
  // The SDK gives up for good on a refusal, and these two pass.
  if (status < 500 && status !== 408 && status !== 429) c.header(refusalHeader, "1");
  const cursor = error instanceof CursorExpired ? error.cursor : undefined;
  return c.json({ error: { code, message, cursor } } satisfies ApiErrorBody, status);
}

export function createApp(runtime: Runtime) {
  const app = new Hono<Env>({ strict: false });
  app.onError(answerError);
  app.use(countRequests);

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
  app.notFound((c) => answerError(new ApiError(404, "not-found", "There is no such route."), c));
  return app;
}
