import type { Hono } from "hono";
import type { Env, Runtime } from "../../runtime.ts";
import { describeApi, type OpenApi, type Sections } from "./openapi.ts";
import { referencePage, referencePolicy } from "./reference.ts";

/** These need neither a key nor the database, so they are served from the start. */
export function mountDescription(app: Hono<Env>, sections: Sections, runtime: Runtime) {
  let described: OpenApi | undefined;
  const description = () => (described ??= describeApi(sections, runtime.publicUrl));

  app.get("/api/openapi.json", (c) => c.json(description()));
  app.get("/api/docs", (c) => {
    const documentUrl = new URL(c.req.url).pathname.endsWith("/") ? "../openapi.json" : "openapi.json";
    return c.html(referencePage(description(), documentUrl), 200, { "content-security-policy": referencePolicy });
  });
}
