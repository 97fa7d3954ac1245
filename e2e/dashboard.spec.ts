import { expect, test } from "./support/fixtures.ts";
import { RawTab } from "./support/raw-tab.ts";
import { startRelay } from "./support/relay.ts";
import { ADMIN_KEY } from "./support/server.ts";

const newTicket = (server) => server.api.json("POST", "/api/tickets", {});
const signOut = (page) => page.getByRole("button", { name: "Sign out" });
const region = (page, name) => page.getByRole("region", { name, exact: true });
const row = (page, id, list = "Live tabs") => region(page, list).locator(`[data-tab="${id}"]`);
const badge = (within, word) => within.getByText(word, { exact: true });

async function enter(page, server, path) {
  await page.goto(`${server.url}${path}#ticket=${(await newTicket(server)).ticket}`);
  await expect(page.getByRole("status")).toHaveText("Live");
}

async function pasteKey(page, key) {
  await page.getByLabel("Key").fill(key);
  await page.getByRole("button", { name: "Sign in" }).click();
}

test("a link signs in once, and leaves no ticket in the address", async ({ server, page, browser }) => {
  const { url } = await newTicket(server);
  await page.goto(url);
  await expect(signOut(page)).toBeVisible();
  await expect(page).toHaveURL(`${server.url}/`);

  await page.goto("about:blank");
  await page.goto(url);
  await expect(signOut(page), "the cookie outlives its link").toBeVisible();

  await using stranger = await browser.newPage();
  await stranger.goto(url);
  await expect(stranger.getByRole("alert")).toContainText("has been used");
  await expect(signOut(stranger)).toBeHidden();

  await stranger.goto((await newTicket(server)).url);
  await expect(signOut(stranger), "a new link works in a page that is already open").toBeVisible();
  await expect(stranger).toHaveURL(`${server.url}/`);
});

test("a pasted key signs in until it is signed out or revoked", async ({ server, page }) => {
  await page.goto(server.url);
  await pasteKey(page, "not-a-key");
  await expect(page.getByRole("alert")).toContainText("unknown, expired or revoked");

  await pasteKey(page, `  ${ADMIN_KEY} `);
  await signOut(page).click();
  await expect(page.getByLabel("Key")).toBeVisible();
  await page.goto(`${server.url}/demo`);

  const { id, key } = await server.api.json("POST", "/api/keys", { role: "observer" });
  await pasteKey(page, key);
  await expect(page.getByRole("alert")).toContainText("The demo needs an operator");
  await page.getByRole("link", { name: "Tabwatch" }).click();
  await expect(page.getByRole("status")).toHaveText("Live");
  await server.api.request("DELETE", `/api/keys/${id}`);
  await expect(page.getByRole("alert")).toContainText("Your sign-in has ended");
});

test("the empty state's snippet makes a page appear", async ({ server, site, page, context }) => {
  await enter(page, server, "/");
  await page.getByRole("button", { name: "Fill in a token" }).click();
  await expect(page.locator("pre")).not.toContainText('"TOKEN"');
  await (await context.newPage()).goto(site.page({ body: await page.locator("pre").textContent() }));

  await region(page, "Rooms")
    .getByRole("link", { name: /dev.*1 present/ })
    .click();
  await expect(page).toHaveURL(`${server.url}/rooms/dev`);
  await expect(badge(region(page, "Live tabs"), "leader")).toBeVisible();
  await page.goBack();
  await expect(region(page, "Rooms")).toBeVisible();
});

test("verdicts on real tabs show without a reload", async ({ server, site, page, realBrowser }) => {
  const room = "doc:1";
  await enter(page, server, `/rooms/${room}`);
  const loadedAt = await page.evaluate("performance.timeOrigin");
  const token = await server.api.token(room);
  async function open(url = server.url) {
    const tab = await realBrowser.open(site.page({ connect: { url, token } }));
    await expect.poll(() => tab.evaluate("tab.connection")).toBe("connected");
    const id = await tab.evaluate("tab.id");
    await expect(badge(row(page, id), "present")).toBeVisible();
    return [tab, id];
  }

  const [first, firstId] = await open();
  const [second, secondId] = await open();
  await expect(badge(row(page, firstId), "leader")).toBeVisible();
  await expect(badge(row(page, secondId), "leader")).toBeHidden();

  await first.reload();
  await expect(row(page, firstId)).toContainText(/present.*leader.*2 loads/);
  await expect(badge(region(page, "Recent events"), "reloaded")).toBeVisible();

  await first.block(7000);
  await expect(row(page, firstId)).toContainText(/hung.*The main thread has not answered/);
  await expect(badge(row(page, secondId), "leader")).toBeVisible();
  await expect(badge(row(page, firstId), "present")).toBeVisible();

  await first.close();
  await second.crash();
  await expect(badge(row(page, firstId, "Gone tabs"), "closed")).toBeVisible();
  await expect(badge(row(page, secondId, "Gone tabs"), "crashed")).toBeVisible();
  await expect(row(page, secondId, "Gone tabs")).toContainText((await server.api.tab(room, secondId)).because);

  using network = await startRelay(server.port);
  const [, thirdId] = await open(network.url);
  network.hold();
  await expect(badge(row(page, thirdId), "unreachable")).toBeVisible();
  network.release();
  await expect(badge(row(page, thirdId), "present")).toBeVisible();

  for (const state of ["hung", "closed", "crashed", "unreachable"]) {
    await expect(badge(region(page, "Recent events"), state).first()).toBeVisible();
  }
  expect(await page.evaluate("performance.timeOrigin")).toBe(loadedAt);
});

test("an outage keeps the last picture, says so, and misses no event", async ({ server, page }) => {
  await enter(page, server, "/rooms/a");
  const token = await server.api.token("a");
  const before = await RawTab.join(server.url, "a", token);
  await expect(badge(row(page, before.id), "present")).toBeVisible();

  await server.stop();
  await expect(page.getByRole("alert")).toContainText("Out of touch with the server");
  await expect(badge(row(page, before.id), "present")).toBeVisible();

  await server.restart();
  const after = await RawTab.join(server.url, "a", token);
  await expect(badge(row(page, after.id), "present")).toBeVisible();
  await expect(page.getByRole("alert")).toBeHidden();
  const arrivals = region(page, "Recent events")
    .getByRole("listitem")
    .filter({ has: badge(page, "present") });
  await expect(arrivals).toContainText([after.id.slice(0, 8), before.id.slice(0, 8)]);
  await expect(arrivals).toHaveCount(2);
});

test("what a tab says stays text, and fits a phone", async ({ server, page }) => {
  const markup = `<img src=x onerror="document.title='run'"><b>${"bold".repeat(40)}</b>`;
  await page.setViewportSize({ width: 360, height: 740 });
  await enter(page, server, "/rooms/a");
  const token = await server.api.token("a", { user: markup });
  const tab = await RawTab.join(server.url, "a", token, { labels: { [markup]: markup }, build: markup, url: markup });

  await expect(badge(row(page, tab.id), markup)).toHaveCount(3);
  await expect(row(page, tab.id)).toContainText(`user ${markup}`);
  await expect(page.locator("main img, main b")).toHaveCount(0);
  expect(await row(page, tab.id).evaluate((element) => element.scrollWidth)).toBeLessThan(360);
});

test("the demo's buttons act on a real tab", async ({ server, page, context }) => {
  const refusedByPolicy = [];
  context.on("console", (line) => /Content.Security.Policy/.test(line.text()) && refusedByPolicy.push(line.text()));
  const press = (on, name) => on.getByRole("button", { name }).click();
  const ownId = (on) => on.locator("[data-tab]", { has: badge(on, "this tab") }).getAttribute("data-tab");
  async function openWith(name) {
    const [opened] = await Promise.all([context.waitForEvent("page"), press(page, name)]);
    await expect(region(opened, "This tab")).toContainText("connected, and follows");
    return [opened, await ownId(opened)];
  }

  await enter(page, server, "/demo");
  const id = await ownId(page);
  await expect(row(page, id)).toContainText(/present.*leader/);

  await press(page, "Reload");
  await expect(row(page, id)).toContainText(/present.*leader.*this tab.*2 loads/);

  const [copy, copyId] = await openWith("Duplicate");
  expect(copyId).not.toBe(id);
  await expect(badge(region(page, "Recent events"), "duplicated")).toBeVisible();
  await Promise.all([copy.waitForEvent("close"), copy.getByRole("button", { name: "Close" }).dispatchEvent("click")]);
  await expect(badge(row(page, copyId, "Gone tabs"), "closed")).toBeVisible();

  const [other, otherId] = await openWith("Open another");
  await press(page, "Hang");
  await expect(badge(row(other, id), "hung")).toBeVisible();
  await expect(badge(row(other, otherId), "leader")).toBeVisible();
  await expect(badge(row(other, id), "present")).toBeVisible();

  // This tab has a history, so the browser will not let it close itself.
  await press(page, "Close");
  await expect(badge(row(other, id, "Gone tabs"), "closed")).toBeVisible();
  expect(refusedByPolicy).toEqual([]);
});
