export type PageOptions = {
  /** Passed to `Tabwatch.connect`, whose `url` also serves the script. The tab is the page's global `tab`. */
  connect?: { url: string; token: string; [option: string]: unknown };
  /** Runs straight after connecting. */
  script?: string;
  body?: string;
  headers?: Record<string, string>;
  /** How long each request for the page waits for its answer. */
  delayMs?: number;
};

export type Site = ReturnType<typeof startSite>;

/** Somebody's web app, on another origin and another site than the server. */
export function startSite() {
  const routes = new Map<string, (request: Request) => Response | Promise<Response>>();
  const listener = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch: (request) =>
      routes.get(new URL(request.url).pathname)?.(request) ?? new Response("Not found", { status: 404 }),
  });
  const origin = `http://localhost:${listener.port}`;

  /** Serves anything at `path`, and gives its URL. */
  function route(path: string, answer: (request: Request) => Response | Promise<Response>) {
    routes.set(path, answer);
    return origin + path;
  }

  /** Serves a new page, and gives its URL. Its code is in a file, so that a strict CSP lets it run. */
  function page({ connect, script = "", body = "", headers, delayMs = 0 }: PageOptions = {}) {
    const path = `/page-${routes.size}`;
    const code = `${connect ? `window.tab = Tabwatch.connect(${JSON.stringify(connect)});` : ""}\n${script}`;
    route(`${path}.js`, () => new Response(code, { headers: { "content-type": "text/javascript" } }));
    const sdk = connect ? `<script src="${connect.url}/tabwatch.js"></script>` : "";
    const html = `<!doctype html><title>${path}</title><body>${body}${sdk}<script src="${path}.js"></script>`;
    return route(path, async () => {
      await Bun.sleep(delayMs);
      return new Response(html, { headers: { "content-type": "text/html; charset=utf-8", ...headers } });
    });
  }

  return { origin, route, page, [Symbol.asyncDispose]: () => listener.stop(true) };
}
