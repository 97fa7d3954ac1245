// Pages that are forbidden things, and pages that must load whatever the server does.
import { pageSnippet } from "@tabwatch/protocol";
import { blocksOf } from "../../support/packages.ts";
import { allAtOnce, bundled, expect, test } from "./stage.ts";

for (const engine of ["chromium", "firefox"]) {
  test.describe(engine, () => {
    test.use({ engine });

    test("the snippets let a page load while the server hangs, and connect once it answers", async ({
      stage,
      server,
      realBrowser,
      serve,
    }) => {
      const loads = (snippetOf) => async (room) => {
        const answering = Promise.withResolvers();
        await using front = Bun.serve({
          hostname: "127.0.0.1",
          port: 0,
          idleTimeout: 0,
          fetch: () => answering.promise.then(() => Response.redirect(`${server.url}/tabwatch.js`)),
        });
        const snippet = snippetOf(front.url.href, await stage.api.token(room));
        const body = `<!doctype html>${snippet}<script>onload = () => (loaded = true)</script>`;
        const page = await realBrowser.open(serve(`/${room}`, body));
        expect(await page.evaluate("[loaded, typeof Tabwatch]")).toEqual([true, "undefined"]);
        answering.resolve();
        await stage.api.untilEvent(room, { state: "present" });
      };
      // The script comes by way of `front`, and the tab goes straight to the server.
      const direct = (snippet) =>
        snippet.replace("data-token", `data-url="${server.url}" $&`).replace("connect({", `$& url: "${server.url}",`);
      const documented = async (page) => {
        const [snippet] = await blocksOf(page, "html");
        return loads((root, token) => direct(snippet.replace(/http[^"]+\/(?=tabwatch\.js)/, root).replace("…", token)));
      };
      await allAtOnce({
        "the banner's and the dashboard's": loads((root, token) => direct(pageSnippet(root, token))),
        "the README's": await documented("README.md"),
        "the manual's": await documented("docs/sdk.md"),
      });
    });

    test("every feature works under Trusted Types and a strict CSP", async ({ stage, server, site, run }) => {
      const { api, join } = stage;
      const servers = `${server.url} ${server.url.replace("http", "ws")}`;
      const strict = (rest) => ({
        "content-security-policy": `default-src 'none'; base-uri 'none'; img-src 'self'; script-src 'self' ${server.url}; require-trusted-types-for 'script'; trusted-types tabwatch; ${rest}`,
      });
      site.route("/worker.js", () => fetch(`${server.url}/tabwatch-worker.js`));
      const before = `refused = []; addEventListener("securitypolicyviolation", (event) => refused.push(event.effectiveDirective));
        ${await bundled("Bundled", "./packages/client/src/index.ts")}`;

      const works = (workerUrl, workers) => async (room) => {
        const script = `Bundled.connect({ ...options, workerUrl: ${workerUrl} }).disconnect();
          tab = Tabwatch.connect({ ...options, workerUrl: ${workerUrl} }); tab.handle("file", () => new Blob(["abc"]))`;
        const headers = strict(`connect-src 'self' ${servers}; worker-src ${workers}`);
        const page = await join(room, { before, script, headers });
        expect((await api.tab(room, page.id)).because).not.toMatch(/hangs cannot be seen/);
        expect(await run(room, "file")).toMatchObject({ outcome: "answered", blob: true });
        expect(await page.evaluate("tab.reloadOnNewBuild()")).toBe("current");
        expect(await page.evaluate("[refused, thrown]")).toEqual([[], []]);
        await api.json("POST", `/api/rooms/${room}/end`, {});
        await api.untilTab(room, page.id, { state: "ended" });
      };
      await allAtOnce({
        "with workerUrl": works(`"/worker.js"`, "'self'"),
        "with a blob": works("undefined", "blob:"),
        async "a page that may not fetch its own URL is reloaded"(room) {
          const page = await join(room, { headers: strict(`connect-src ${servers}; worker-src blob:`) });
          expect(await run(room, "reload")).toMatchObject({ value: "reloading" });
          await api.untilTab(room, page.id, { state: "present", loads: 2 });
        },
      });
    });
  });
}

test("a page from a file is reloaded", async ({ stage, server, realBrowser, run }, info) => {
  const path = info.outputPath("page.html");
  await Bun.write(path, pageSnippet(`${server.url}/`, await stage.api.token("file")));
  await realBrowser.open(Bun.pathToFileURL(path).href);
  const { tab } = await stage.api.untilEvent("file", { state: "present" });
  expect(await run("file", "reload")).toMatchObject({ value: "reloading" });
  await stage.api.untilTab("file", tab, { state: "present", loads: 2 });
});

test("the package's reloadOnNewBuild keeps what was typed in a page with no tab", async ({ page, serve }) => {
  serve("/bundle.js", await bundled("Bundled", "./packages/client/src/index.ts"));
  let build = 0;
  await page.goto(serve("/editor", () => `<input><script src="/bundle.js?${build++}"></script>`));
  await page.getByRole("textbox").pressSequentially("draft");
  expect(await page.evaluate("Bundled.reloadOnNewBuild()")).toBe("waiting");
});
