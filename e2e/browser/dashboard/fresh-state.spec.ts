// Nothing old or unsaved passes for current.
import { Server } from "../../support/server.ts";
import { test as base, button, enter, expect, joinRaw, link, region, section, tray } from "./stage.ts";

const test = base.extend({
  shared: [
    async ({ cluster }, use) => {
      await using server = await Server.start(await cluster.createDatabase());
      await use(server);
    },
    { scope: "worker" },
  ],
  server: ({ shared }, use) => use(shared),
});

const withKey = async ({ api }, request) => api.as((await api.json("POST", "/api/keys", request)).key);
const timeIn = async (locator) => Date.parse(await locator.locator("time").getAttribute("datetime"));

test("a policy edit is marked, beside what is in force, until the server has it", async ({ server, page }) => {
  await server.api.json("PATCH", "/api/rooms/edited", { failoverMs: 7000 });
  await enter(page, server.api, "/rooms/edited/policy");
  const failover = page.getByLabel("Failover");
  await page.route("**/api/rooms/edited", (route) =>
    route.request().method() === "PATCH" ? route.abort() : route.fallback(),
  );
  await failover.fill("99");
  await button(page, "Save").click();
  await expect(tray(page)).toContainText("unknown");
  await expect(failover).toHaveAccessibleDescription(/Not saved\. In force: 7 s/);
  await expect(page.getByRole("main")).toContainText("1 unsaved change");
  await button(page, "Discard").click();
  await expect(failover).toHaveValue("7");

  // As when a save arrives and its answer is lost.
  await failover.fill("99");
  await server.api.json("PATCH", "/api/rooms/edited", { failoverMs: 99_000 });
  await expect(page.getByRole("main")).not.toContainText(/Not saved|unsaved/);
  await server.api.json("PATCH", "/api/rooms/edited", { failoverMs: 3000 });
  await expect(failover).toHaveValue("3");
});

test("a page that comes back to no server says how old its picture is", async ({ server, page }) => {
  const hide = (hidden) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  const [hiddenAt, backAt] = ["2030-01-01T09:00:00Z", "2030-01-01T11:00:00Z"].map(Date.parse);
  await page.clock.setFixedTime(hiddenAt);
  await enter(page, server.api, "/rooms");
  await hide(true);
  await expect(page.getByRole("status")).not.toHaveText("Live");
  await page.route("**/api/**", (route) => route.abort());
  await page.clock.setFixedTime(backAt);
  await hide(false);
  await expect(page.getByRole("alert")).toContainText("Out of touch");
  expect(await timeIn(page.getByRole("alert"))).toBe(hiddenAt);
});

test("a room is missing since it fell short, not since its grace ran out", async ({ server, page }) => {
  await server.api.json("PATCH", "/api/rooms/kiosk", { expect: { tabs: 1, graceMs: 1500 } });
  await enter(page, server.api, "/rooms/kiosk");
  const { at } = await server.api.untilEvent("kiosk", { kind: "policy-changed" });
  expect((await timeIn(page.getByText("Short of the 1 healthy tab"))) - Date.parse(at)).toBeLessThan(750);
});

test("other tabs follow a change of key, and keep their tray only if it is the same key", async ({
  server,
  page,
  context,
}) => {
  await server.api.json("PATCH", "/api/rooms/shared", { closeMs: 60_000 });
  const { id } = await joinRaw(server, "shared");
  const [first, second] = [await withKey(server, { role: "operator" }), await withKey(server, { role: "operator" })];
  const other = await context.newPage();
  async function signInElsewhere(api) {
    await enter(other, api, "/rooms");
    await page.bringToFront();
  }
  await enter(page, first, `/rooms/shared/tabs/${id}`);
  await button(page, "Close").click();
  await expect(button(tray(page), "Undo")).toBeVisible();

  await signInElsewhere(first);
  await page.waitForResponse((response) => response.url().endsWith("/api/session") && response.ok());
  await expect(button(tray(page), "Undo")).toBeVisible();

  await signInElsewhere(second);
  await expect(button(page, "End the room…")).toBeVisible();
  await expect(tray(page).getByRole("listitem")).toHaveCount(0);

  await signInElsewhere(await withKey(server, { role: "observer" }));
  await expect(page.getByRole("banner").first()).toContainText("observer");
  await expect(region(page, "Verdict")).toBeVisible();
  await expect(button(page, "End the room…")).toBeHidden();
});

test("a key that is made as its screen is left is shown on the next, and is stored nowhere", async ({
  server,
  page,
}) => {
  await enter(page, server.api, "/keys");
  const left = Promise.withResolvers();
  await page.route("**/api/keys", (route) => left.promise.then(() => route.fallback()));
  await button(page, "Create").click();
  await section(page, "Rooms");
  await expect(page).toHaveTitle(/Rooms/);
  left.resolve();
  const secret = region(page, "The new key").locator("pre");
  await expect(secret).toBeVisible();
  const key = await secret.textContent();
  expect(await server.api.as(key).json("GET", "/api/session")).toMatchObject({ role: "observer" });
  expect(await page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")).not.toContain(key);
  await button(page, "Done").click();
  await section(page, "Keys");
  await expect(button(page, "Create")).toBeEnabled();
  await expect(secret).toBeHidden();
});

test("the demo is offered only to a key that reaches its room", async ({ server, page }) => {
  const offers = page.getByRole("link", { name: /demo$/i });
  await enter(page, await withKey(server, { role: "operator", prefix: "demo" }), "/rooms/demo");
  await expect(link(page, "Demo")).toBeVisible();
  await enter(page, await withKey(server, { role: "operator", prefix: "shop" }), "/rooms/shop");
  await expect(button(page, "Fill in a token")).toBeVisible();
  await expect(offers).toHaveCount(0);
  await page.goto(`${server.url}/demo`);
  await expect(page.getByRole("alert")).toContainText("only the rooms under shop");
});
