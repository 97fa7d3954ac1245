// Pages that have the SDK more than once.
import { allAtOnce, bundled, expect, library, test } from "./stage.ts";

test("a page is one tab, however many copies of the SDK it has", async ({ stage, server, realBrowser, serve, run }) => {
  const { api } = stage;
  serve("/turbo.js", await library("@hotwired/turbo/dist/turbo.es2017-umd.js"));
  const sdk = await bundled("Bundled", "./packages/client/src/index.ts");
  const tag = (token) => `<script src="${server.url}/tabwatch.js" data-token="${token}"></script>`;

  /** Opens the first of these bodies, and lets Turbo visit the others. */
  async function turbo(room, bodies) {
    const head = `<!doctype html><head><script src="/turbo.js"></script></head>`;
    const urls = bodies.map((body, n) => serve(`/${room}-${n}`, `${head}<body>${body}`));
    const page = await realBrowser.open(urls[0]);
    await page.evaluate(`runs = 0, document.addEventListener("load", ({ target }) => target.src && runs++, true)`);
    await expect.poll(() => page.evaluate("(window.tab ?? Tabwatch.tab).isLeader")).toBe(true);
    async function visit(n) {
      await page.evaluate(`runs = 0, Turbo.visit("${urls[n]}")`);
      await expect.poll(() => page.evaluate("runs")).toBeGreaterThan(0);
    }
    return Object.assign(page, { visit });
  }
  const onlyTab = (room, tab) => expect.poll(() => api.tabs(room)).toMatchObject({ tabs: [tab], gone: [] });

  await allAtOnce({
    async "Turbo runs the tag again, with a new token each time"(room) {
      const tokens = await Promise.all([8, 600, 600].map((ttlSeconds) => api.token(room, { user: "ada", ttlSeconds })));
      const page = await turbo(room, tokens.map(tag));
      await page.evaluate(`tab = Tabwatch.tab, heard = [], tab.on("connection", (now) => heard.push(now)),
        tab.handle("path", () => location.pathname), tab.unsaved(() => true), 0`);
      for (const n of [1, 2, 0]) await page.visit(n);
      await stage.beatsFor(room, await page.evaluate("tab.id"), 7000);
      await onlyTab(room, { state: "present", leader: true, loads: 1, unsaved: true });
      expect(await run(room, "path")).toMatchObject({ value: `/${room}-0` });
      expect(await page.evaluate("[tab === Tabwatch.tab, tab.isLeader, heard]")).toEqual([true, true, []]);
    },
    async "Turbo visits another room"(room) {
      const page = await turbo(room, [tag(await api.token(room)), tag(await api.token(`${room}:next`))]);
      await page.visit(1);
      await api.untilEvent(room, { state: "closed" });
      await onlyTab(`${room}:next`, { state: "present", leader: true });
    },
    async "Turbo runs the page's own connect again"(room) {
      const body = `<script src="${server.url}/tabwatch.js"></script><script>
        tab = Tabwatch.connect({ token: "${await api.token(room)}" });
        tab.on("leader", (leads) => (window.syncs = (window.syncs ?? 0) + (leads ? 1 : -1)))</script>`;
      const page = await turbo(room, [body, body, body]);
      for (const n of [1, 2]) await page.visit(n);
      await onlyTab(room, { state: "present", leader: true, loads: 3 });
      await expect.poll(() => page.evaluate("[tab.isLeader, syncs]")).toEqual([true, 1]);
    },
    async "the package connects where the script has"(room) {
      const script = `tab = Tabwatch.connect(options); tab.handle("first", () => 1); tab.unsaved(() => true);
        heard = []; for (const name of ["connection", "leader"]) tab.on(name, (now) => heard.push(now))`;
      const page = await stage.join(room, { before: sdk, script });
      await page.shows("heard", ["connected", true]);
      await page.evaluate(
        `second = Bundled.connect(options), second.handle("second", () => 2), second.unsaved(() => false), 0`,
      );
      await page.shows("heard", ["connected", true, false, "connected", true]);
      await onlyTab(room, { id: page.id, state: "present", leader: true });
      expect(await page.evaluate("[tab.isLeader, second.isLeader, tab.error]")).toEqual([true, true, null]);
      expect([(await run(room, "first")).value, (await run(room, "second")).value]).toEqual([1, 2]);
      expect(await run(room, "reload")).toMatchObject({ error: { code: "unsaved" } });
    },
    async "a tag comes after the package, whose options count"(room) {
      const token = await api.token(room);
      serve("/bundle.js", sdk);
      const connect = `tab = Bundled.connect({ url: "${server.url}", token: "${token}", scrubUrl: () => "scrubbed" })`;
      const body = `<script src="/bundle.js"></script><script>${connect}</script>${tag(token)}`;
      await realBrowser.open(serve(`/${room}`, `${body}<script>Tabwatch.tab.handle("one", () => 1)</script>`));
      await onlyTab(room, { state: "present", url: "scrubbed", loads: 1 });
      expect(await run(room, "one")).toMatchObject({ value: 1 });
    },
    async "a copy in another room knows of unsaved work"(room) {
      const other = `Bundled.connect({ ...options, token: "${await api.token(`${room}:other`)}" }).unsaved(() => true)`;
      await stage.join(room, { before: sdk, script: `tab = Tabwatch.connect(options); ${other}` });
      expect(await run(room, "reload")).toMatchObject({ error: { code: "unsaved" } });
    },
  });
});
