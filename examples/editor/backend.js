// Serves the page and its tokens. A real backend would first check who is asking.
import { createClient } from "@tabwatch/api";

const tabwatch = createClient();
const page = (await Bun.file(`${import.meta.dirname}/index.html`).text()).replace("TABWATCH_URL", tabwatch.url);

const { url } = Bun.serve({
  hostname: "127.0.0.1",
  port: process.env.PORT ?? 7421,
  routes: {
    "/": new Response(page, { headers: { "content-type": "text/html" } }),
    "/token": async () => new Response((await tabwatch.createToken("editor")).token),
  },
});
console.log(`Open ${url}`);
