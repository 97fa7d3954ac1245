// The API's description: the OpenAPI document (openapi.ts, schemas.ts) and the page that shows it (reference.ts,
// examples.ts). Both are drawn from the route table, so a new route needs no change here.
// They need neither a key nor the database, so they are served while the server warms up.
import type { Hono } from "hono";
import type { Env } from "../../http/env.ts";
import { describeApi, type OpenApi } from "./openapi.ts";
import { referencePage, referencePolicy } from "./reference.ts";

/** `publicUrl` is asked for late, because it may hold the port, which is known only once the server listens. */
export function mountDescription(app: Hono<Env>, publicUrl: () => string) {
  let described: OpenApi | undefined;
  const description = () => (described ??= describeApi(publicUrl()));

  app.get("/api/openapi.json", (c) => c.json(description()));
  app.get("/api/docs", (c) => {
    const documentUrl = new URL(c.req.url).pathname.endsWith("/") ? "../openapi.json" : "openapi.json";
    return c.html(referencePage(description(), documentUrl), 200, { "content-security-policy": referencePolicy });
  });
}
