import { allAtOnce } from "../../support/cases.ts";
import { expect, test } from "../../support/fixtures.ts";

const REFUSE_STORAGE = `Object.defineProperty(window, "sessionStorage", {
  get() { throw new DOMException("refused", "SecurityError") } })`;

test("reloadOnNewBuild never loops and never loses work", async ({ realBrowser, server, site }) => {
  const respond = (type, body, status = 200) => new Response(body, { status, headers: { "content-type": type } });

  /** An app whose page names one entry script for each build. `app.serve` answers each later request for the page. */
  async function openApp(room, { before = "", after = "", body = "" } = {}) {
    const options = JSON.stringify({ token: await server.api.token(room) });
    const build = (name) => {
      const entry = site.route(`/${room}-${name}.js`, () => respond("text/javascript", `window.build = "${name}"`));
      const boot = `${before}; tab = Tabwatch.connect(${options}); told = 0; tab.on("new-build", () => told++); ${after}`;
      const head = `<!doctype html><script src="${server.url}/tabwatch.js"></script><script>${boot}</script>`;
      return respond("text/html", `${head}<input>${body}<script src="${entry}"></script>`);
    };
    const app = { serve: () => build("old"), build, deploy: () => Object.assign(app, { serve: () => build("new") }) };
    const page = await realBrowser.open(site.route(`/${room}`, () => app.serve()));
    const shows = (expression, value) => expect.poll(() => page.evaluate(expression).catch(String)).toEqual(value);
    return Object.assign(app, {
      page,
      shows,
      check: () => page.evaluate("tab.reloadOnNewBuild()"),
      /** Checks, and waits for the reload that follows. */
      async reloads() {
        await page.evaluate("window.before = true; void tab.reloadOnNewBuild()");
        await shows("[window.before ?? false, document.readyState]", [false, "complete"]);
      },
    });
  }
  const type = `document.querySelector("input").dispatchEvent(new InputEvent("input", { bubbles: true }))`;

  await allAtOnce({
    async "chunks that fail reload the same tab once, and tell of nothing that waits"(room) {
      const app = await openApp(room, { after: `tab.on("new-build", () => { sessionStorage.told = true })` });
      await app.shows("tab.connection", "connected");
      const id = await app.page.evaluate("tab.id");
      expect(await app.check()).toBe("current");
      let requests = 0;
      app.serve = async () => {
        await Bun.sleep(++requests === 1 ? 500 : 1000);
        return app.build("new");
      };
      await app.page.evaluate(`document.head.append(Object.assign(document.createElement("script"), {
        text: 'import("/gone-1.js"); import("/gone-2.js")' }))`);
      await app.shows("[build, tab.id, tab.isLeader]", ["new", id, true]);
      expect([requests, await app.page.evaluate("'told' in sessionStorage")]).toEqual([2, false]);
    },
    async "an unsaved page is told, and reloads once it is saved"(room) {
      const app = await openApp(room, { after: "dirty = false; tab.unsaved(() => dirty)" });
      app.serve = async () => {
        await app.page.evaluate("dirty = true");
        return app.build("new");
      };
      expect(await app.check()).toBe("waiting");
      expect(await app.page.evaluate("[build, told]")).toEqual(["old", 1]);
      await app.deploy().page.evaluate("dirty = false");
      await app.reloads();
      await app.shows("build", "new");
    },
    async "work that another room's tab knows of is unsaved"(room) {
      const after = `Tabwatch.connect({ token: "${await server.api.token(`${room}:other`)}" }).unsaved(() => true)`;
      const app = await openApp(room, { after });
      expect(await app.deploy().check()).toBe("waiting");
    },
    async "typing is unsaved, also after the tab has stopped"(room) {
      const app = await openApp(room);
      await app.page.evaluate(`tab.disconnect(); ${type}`);
      expect(await app.deploy().check()).toBe("waiting");
    },
    async "a page that is still being parsed is current"(room) {
      const slow = site.route(`/${room}-slow.js`, () => Bun.sleep(2000).then(() => respond("text/javascript", "")));
      const app = await openApp(room, {
        after: "early = tab.reloadOnNewBuild()",
        body: `<script src="${slow}"></script>`,
      });
      expect(await app.page.evaluate("early")).toBe("current");
      expect(await app.page.evaluate(`performance.getEntriesByType("navigation")[0].type`)).toBe("navigate");
    },
    async "a site that is away or shows an error is no new build"(room) {
      const app = await openApp(room);
      app.serve = () => respond("text/html", `<script src="/error-page.js"></script>`, 502);
      expect(await app.check()).toBe("unknown");
      app.serve = () => new Promise(() => {});
      expect(await app.check()).toBe("unknown");
      expect(await app.page.evaluate("[build, told]")).toEqual(["old", 0]);
    },
    async "stale HTML is reloaded once"(room) {
      const app = await openApp(room);
      const answers = ["new", "old", "new"];
      app.serve = () => app.build(answers.shift());
      await app.reloads();
      expect(await app.check()).toBe("waiting");
      expect(await app.page.evaluate("[build, told]")).toEqual(["old", 1]);
    },
    async "a page that names other scripts every time stops reloading"(room) {
      const app = await openApp(room);
      app.serve = () => app.build(crypto.randomUUID());
      for (let reloads = 0; reloads < 3; reloads++) await app.reloads();
      expect(await app.check()).toBe("waiting");
    },
    async "with storage refused it is told, and never reloaded"(room) {
      const app = await openApp(room, { before: REFUSE_STORAGE });
      expect(await app.deploy().check()).toBe("waiting");
      expect(await app.page.evaluate("[build, told]")).toEqual(["old", 1]);
    },
  });
});
