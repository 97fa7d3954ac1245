import { maxBlobBytes } from "@tabwatch/protocol";
import { newCertificate } from "../../support/certificate.ts";
import { expect, test } from "../../support/fixtures.ts";
import { until } from "../../support/wait.ts";
import { startSharedOrigin, webServerNames } from "../../support/web-servers.ts";

const { pem, trustFlag } = await newCertificate("DNS:localhost,IP:127.0.0.1");
test.use({ chromiumFlags: [trustFlag] });

for (const name of webServerNames) {
  test(`Chromium under /tabwatch/, over HTTPS behind ${name}`, async ({ realBrowser: browser, cluster }) => {
    await using app = await startSharedOrigin(name, await cluster.createDatabase(), pem);
    const { api } = app.writer;
    const room = "u:1";

    async function openByScriptTag() {
      const body = `<script src="/tabwatch/tabwatch.js" data-token="${await api.token(room)}"></script>`;
      const script = `Tabwatch.tab.handle("file", (size) => new Blob([new Uint8Array(size)]))`;
      const page = await browser.open(app.site.page({ body, script }));
      const id = await until("the tab", () =>
        page.evaluate(`Tabwatch.tab.connection === "connected" && Tabwatch.tab.id`),
      );
      await api.untilTab(room, id, { state: "present" });
      return { page, id };
    }
    const closing = await openByScriptTag();
    const crashing = await openByScriptTag();

    const { ticket } = await api.json("POST", "/api/tickets", {});
    const deepLink = `${app.dashboardUrl}/rooms/${room}/tabs/${crashing.id}`;
    const dashboard = await browser.open(`${deepLink}#ticket=${ticket}`);
    const shows = (text) => expect.poll(() => dashboard.evaluate("document.body.innerText")).toContain(text);

    await test.step("a deep link signs in, and the cookie lasts", async () => {
      await shows("Beating, ready");
      await dashboard.reload();
      await shows("Beating, ready");
      expect(await dashboard.evaluate("location.href")).toBe(deepLink);
    });

    await test.step("the app's own requests do not carry the cookie", async () => {
      app.site.route("/api/cookies", (request) => Response.json(request.headers.get("cookie")));
      expect(await closing.page.evaluate(`fetch("/api/cookies").then((answer) => answer.json())`)).toBeNull();
    });

    await test.step("no script of the app can use the sign-in", async () => {
      const tryKeys = (url) =>
        `fetch("${url}/api/keys", { credentials: "include" }).then(({ status }) => status, () => "blocked")`;
      expect(await closing.page.evaluate(tryKeys(app.url))).toBe(401);
      expect(await closing.page.evaluate(tryKeys(app.dashboardUrl))).toBe("blocked");
      expect(await closing.page.evaluate("Object.keys(localStorage).join()")).not.toContain("proof");
    });

    await test.step("a close is a close, a crash is a crash, and the dashboard's stream tells", async () => {
      await closing.page.close();
      await crashing.page.crash();
      await api.untilTab(room, closing.id, { state: "closed", cause: "goodbye" });
      await api.untilTab(room, crashing.id, { state: "crashed", cause: "probable" });
      await shows("The browser dropped a visible");
    });

    // After the crash: a machine that this keeps busy delays beats, and a crash just then is rightly in doubt.
    await test.step("the largest Blob goes up, and comes down from its URL", async () => {
      const { page } = await openByScriptTag();
      const request = { id: "a/file", name: "file", args: maxBlobBytes, timeoutMs: 20_000 };
      const { value } = await api.json("POST", `/api/rooms/${room}/commands`, request);
      const download = `fetch("${value.url}", { headers: { authorization: "Bearer ${api.key}" } })
        .then((answer) => answer.blob()).then(({ size }) => size)`;
      expect(await page.evaluate(download)).toBe(maxBlobBytes);
    });

    await test.step("an empty room's snippet names the app's origin", async () => {
      await dashboard.navigate(`${app.dashboardUrl}/rooms/empty`);
      await shows(`href="${app.url}/tabwatch.js"`);
    });

    await test.step("sign-in also works past the proxy, as through a tunnel", async () => {
      await dashboard.navigate(`${api.url}/#ticket=${(await api.json("POST", "/api/tickets", {})).ticket}`);
      await shows("Recent events");
      expect(await dashboard.evaluate(`fetch("api/session").then(({ status }) => status)`)).toBe(200);
    });
  });
}
