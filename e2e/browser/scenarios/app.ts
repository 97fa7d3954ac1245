import { startSite } from "../../support/site.ts";

type Settings = { sdk: string; connect: object; script?: string };

export type App = ReturnType<typeof startApp>;

/** The web app of one run. It serves the SDK itself, so that its pages load while the server is down. */
export function startApp({ sdk, connect, script = "" }: Settings) {
  const site = startSite();
  const app = {
    ...site,
    delayMs: 0,
    /** When each of its pages called `connect()`. */
    connects: [] as number[],
    /** A URL that takes this long to answer. */
    slowUrl: (ms: number) => site.route(`/slow-${ms}`, () => Bun.sleep(ms).then(() => new Response())),
  };
  const html = (body: string, headers = {}) =>
    new Response(`<!doctype html><link rel="icon" href="data:,"><body>${body}`, {
      headers: { "content-type": "text/html; charset=utf-8", ...headers },
    });
  const body = `<script>${sdk}</script><script>
    ${script}
    if (location.hash) Object.assign(sessionStorage, JSON.parse(decodeURIComponent(location.hash.slice(1))));
    fetch("/connecting?" + Date.now());
    window.tab = Tabwatch.connect({ ...${JSON.stringify(connect)}, waitForReady: location.search === "?unready" });
  </script>`;

  site.route("/app", () => Bun.sleep(app.delayMs).then(() => html(body)));
  site.route("/isolated", () => html(body, { "cross-origin-opener-policy": "same-origin" }));
  site.route("/plain", () => html(""));
  site.route("/nothing", () => new Response(null, { status: 204 }));
  site.route("/download", () => new Response("text", { headers: { "content-disposition": "attachment" } }));
  site.route("/connecting", (request) => {
    app.connects.push(Number(new URL(request.url).search.slice(1)));
    return new Response();
  });
  return app;
}
