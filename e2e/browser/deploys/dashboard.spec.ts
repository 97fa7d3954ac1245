import { expect, test } from "../../support/fixtures.ts";
import { startHaproxy } from "../../support/haproxy.ts";
import { freePort } from "../../support/ports.ts";
import { Replica } from "../../support/replica.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { startTcpBalancer } from "../../support/tcp-balancer.ts";
import { startNextBuild } from "./next-build.ts";

const demo = (page) => page.getByRole("region", { name: "This tab" });
const isNextBuild = (page) => page.evaluate("window.nextBuild === true");

function countLoads(page) {
  let loads = 0;
  page.on("request", (request) => request.isNavigationRequest() && loads++);
  return () => loads;
}

/** At /demo, signing in is what makes the dashboard fetch a chunk. */
async function signIn(page) {
  await page.getByLabel("Key").fill(ADMIN_KEY);
  await page.getByRole("button", { name: "Sign in" }).click();
}

test("a dashboard left open across a deploy reloads once, even if its page is stale", async ({ server, browser }) => {
  await using page = await browser.newPage();
  await using stale = await browser.newPage();
  const [loads, staleLoads] = [page, stale].map(countLoads);
  // A cache that goes on serving the old page and its first files to every load.
  const cache = new Map();
  await stale.route(/\/demo$|\/assets\/(?!demo)/, async (route) => {
    const request = route.request();
    if (request.resourceType() === "fetch") return route.continue();
    if (!cache.has(request.url())) cache.set(request.url(), await fetch(request.url()));
    const response = cache.get(request.url()).clone();
    await route.fulfill({ contentType: response.headers.get("content-type"), body: await response.text() });
  });
  for (const one of [page, stale]) {
    await one.goto(`${server.url}/demo`);
    await expect(one.getByLabel("Key")).toBeVisible();
  }

  await server.stop();
  await using _ = await startNextBuild(server.databaseUrl, server.port);
  await Promise.all([page, stale].map(signIn));

  await expect(demo(page)).toContainText("It is connected");
  expect([loads(), await isNextBuild(page)]).toEqual([2, true]);
  await expect(stale.getByRole("button", { name: "Reload the page" })).toBeVisible();
  expect([staleLoads(), await isNextBuild(stale)]).toEqual([2, false]);
});

test("a dashboard whose code does not load offers to retry, and does not loop", async ({ server, page }) => {
  const loads = countLoads(page);
  await page.route("**/assets/*", (route) => route.abort());
  await page.goto(`${server.url}/demo`);
  await page.unrouteAll();
  await page.getByRole("link", { name: "reload the page" }).click();
  await expect(page.getByLabel("Key")).toBeVisible();
  await expect(page).toHaveURL(`${server.url}/demo`);

  await page.route(/\/demo(-\w+\.js)?$/, (route) => route.abort());
  await signIn(page);
  await expect(page.getByRole("alert")).toContainText("The demo did not load");
  expect(loads()).toBe(2);
  await page.unrouteAll();
  await page.getByRole("button", { name: "Reload the page" }).click();
  await expect(demo(page)).toContainText("It is connected");
});

test("the dashboard loads while two builds serve at once", async ({ cluster, browser }) => {
  const databaseUrl = await cluster.createDatabase();
  await using old = await new Replica(databaseUrl).untilHealth("ready");
  const ports = [old.port, freePort()];
  await using _ = await startNextBuild(databaseUrl, ports[1]);
  await using haproxy = await startHaproxy(ports);
  using tcp = await startTcpBalancer(ports.map((port) => ({ port })));

  for (const { url } of [haproxy, tcp]) {
    const builds = new Set();
    // Each visitor is new, with nothing in its cache.
    for (let visits = 0; builds.size < 2; visits++) {
      expect(visits, "both builds get their turn").toBeLessThan(20);
      // Visits that are all alike could fall in step with the balancer, and get the same build each time.
      if (visits % 2) await fetch(`${url}/api/health/live`, { keepalive: false });
      await using page = await browser.newPage();
      const loads = countLoads(page);
      const missing = [];
      page.on("response", (response) => response.status() === 404 && missing.push(response.url()));
      const { ticket } = await old.api.json("POST", "/api/tickets", {});
      await page.goto(`${url}/demo#ticket=${ticket}`);
      await expect(demo(page)).toContainText("It is connected");
      expect([loads(), missing]).toEqual([1, []]);
      builds.add(await isNextBuild(page));
    }
  }
});
