import { test as base, expect } from "./fixtures.ts";
import type { PageOptions } from "./site.ts";
import { until } from "./wait.ts";

export { allAtOnce } from "./cases.ts";
export { expect };

/** What a page runs first: `thrown` lists whatever reaches it uncaught. */
const WATCH = `window.thrown = [];
  addEventListener("error", (event) => thrown.push(event.message));
  addEventListener("unhandledrejection", (event) => thrown.push(String(event.reason)));`;

type Staging = Pick<PageOptions, "headers"> & {
  /** Runs before the SDK is loaded. */
  before?: string;
  /** Runs after it, with `options` (the `url` and a `token` of the room) in scope. It should set `tab`. */
  script?: string;
  url?: string;
  token?: string;
  /** Changes the page's address before it is opened. */
  at?: (url: string) => string;
};

export function createStage({ realBrowser, server, site }) {
  const { api } = server;
  const file = (code) =>
    site
      .route(`/${crypto.randomUUID()}.js`, () => new Response(code, { headers: { "content-type": "text/javascript" } }))
      .slice(site.origin.length);

  async function open(room: string, staging: Staging = {}) {
    const { before = "", script = "tab = Tabwatch.connect(options)", url = server.url, at = String, headers } = staging;
    const options = JSON.stringify({ url, token: staging.token ?? (await api.token(room)) });
    const body = `<script src="${file(WATCH + before)}"></script><script src="${url}/tabwatch.js"></script>`;
    const page = await realBrowser.open(at(site.page({ body, headers, script: `options = ${options}; ${script}` })));
    return Object.assign(page, {
      /** Waits until the expression has this value. */
      shows: (expression, value) => expect.poll(() => page.evaluate(expression), { intervals: [100] }).toEqual(value),
    });
  }

  return {
    api,
    open,
    /** Opens a page, and waits until its tab is connected and present. */
    async join(room: string, staging?: Staging) {
      const page = await open(room, staging);
      const id = await until("the SDK to connect", () => page.evaluate(`tab.connection === "connected" && tab.id`));
      await api.untilTab(room, id, { state: "present" });
      return Object.assign(page, { id });
    },
    /** The states that the room's journal lists, apart from those on the way to another. */
    async verdicts(room: string) {
      const states = (await api.events({ room, kind: "tab-state" })).map(({ state }) => state);
      return states.filter((state) => !["loading", "reloading", "leaving"].includes(state));
    },
    /** Waits until the tab has beaten this long from now. */
    async beatsFor(room: string, id: string, ms: number) {
      const end = Date.now() + ms;
      await until("a later beat", async () => Date.parse((await api.tab(room, id)).lastBeatAt) > end, ms + 15_000);
    },
  };
}

/** `stage` opens pages that call `connect` themselves, under conditions that a test sets. */
export const test = base.extend<{ stage: ReturnType<typeof createStage> }>({
  stage: ({ realBrowser, server, site }, use) => use(createStage({ realBrowser, server, site })),
});
