import { ADMIN_KEY } from "../../support/server.ts";
import {
  badge,
  button,
  enter,
  expect,
  expectAccessible,
  joinRaw,
  link,
  newTicket,
  region,
  section,
  test,
  trackStreams,
  untilRead,
  visit,
} from "./stage.ts";

const signOut = (page) => button(page, "Sign out");

async function pasteKey(page, key) {
  await page.getByLabel("Key", { exact: true }).fill(key);
  await button(page, "Sign in").click();
}

test("a link signs in once, and leaves no ticket in the address", async ({ server, page, browser }) => {
  const { url } = await newTicket(server.api);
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

  await stranger.goto((await newTicket(server.api)).url);
  await expect(signOut(stranger), "a new link works in a page that is already open").toBeVisible();
  await expect(stranger).toHaveURL(`${server.url}/`);
});

test("an admin makes a key that is shown once, and revoking it takes its dashboards and streams", async ({
  server,
  page,
  browser,
}) => {
  await page.goto(`${server.url}/keys`);
  await pasteKey(page, "not-a-key");
  await expect(page.getByRole("alert")).toContainText("unknown, expired or revoked");
  await expectAccessible(page);
  await pasteKey(page, `  ${ADMIN_KEY} `);
  await page.getByLabel("Prefix").fill(" shop ");
  await button(page, "Create").click();
  const key = await region(page, "The new key").locator("pre").textContent();
  await expect(button(page, "Copy")).toBeFocused();
  await button(page, "Done").click();
  await expect(region(page, "Keys")).toContainText(/observer.*shop/);
  await expect(page.locator("body")).not.toContainText(key);

  await using theirs = await browser.newContext();
  const [live, still] = [await theirs.newPage(), await theirs.newPage()];
  const streams = trackStreams(live);
  await live.bringToFront();
  await live.goto(server.url);
  await pasteKey(live, key);
  await expect(region(live, "Needs attention")).toContainText("Nothing needs attention");
  await expect(region(live, "Servers"), "a key with a prefix may not read them").toBeHidden();
  await expect.poll(() => streams.size).toBe(1);
  await still.goto(`${server.url}/demo`);
  await expect(still.getByRole("alert"), "a screen that reads nothing").toContainText("The demo needs an operator");

  await button(page, "Revoke…").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  for (const one of [live, still]) await expect(one.getByRole("alert")).toContainText("Your sign-in has ended");
  await expect.poll(() => streams.size).toBe(0);
  await expect(region(page, "Keys")).toContainText("There are no keys yet");

  await signOut(page).click();
  await expect(button(page, "Sign in")).toBeVisible();
  await page.reload();
  await expect(button(page, "Sign in")).toBeVisible();
});

test("a role sees only its own actions, and an inspector holds its tab where the key may", async ({ server, page }) => {
  const { id } = await joinRaw(server, "a");
  const holders = async () => (await server.api.tab("a", id)).holders;
  const buttons = { observer: [], caller: ["Run"], operator: ["Close", "Force…", "End the room…", "Run"] };
  for (const [role, names] of Object.entries(buttons)) {
    const { key } = await server.api.json("POST", "/api/keys", { role });
    await enter(page, server.api.as(key), `/rooms/a/tabs/${id}`);
    await expect(page.getByRole("main").getByRole("button")).toHaveText(names);
    await expect(link(page, "Keys")).toBeHidden();
    await expect.poll(holders).toMatchObject(role === "observer" ? [] : [{ viewing: true }]);

    await visit(page, "/rooms/a/policy");
    await expect(page.getByLabel("Failover")).toBeEditable({ editable: role === "operator" });
    await expect.poll(holders).toEqual([]);
  }
});

test("the empty state's snippet makes a page appear", async ({ server, site, page, context }) => {
  await enter(page, server.api, "/");
  await button(page, "Fill in a token").click();
  await expect(page.locator("pre")).not.toContainText('"TOKEN"');
  await expectAccessible(page);
  await (await context.newPage()).goto(site.page({ body: await page.locator("pre").textContent() }));
  await page.bringToFront();
  await expect(region(page, "Open tabs")).toContainText("1 present");

  await section(page, "Rooms");
  await link(region(page, "Rooms"), "dev").click();
  await expect(page).toHaveURL(`${server.url}/rooms/dev`);
  await expect(badge(region(page, "Live tabs"), "leader")).toBeVisible();
  await page.goBack();
  await untilRead(page);
  await expect(region(page, "Rooms")).toBeVisible();
});

for (const storage of ["cleared", "refused"]) {
  test(`Sign out ends the session with localStorage ${storage}, and says so if it could not`, async ({
    server,
    page,
  }) => {
    if (storage === "refused") {
      await page.addInitScript(`Object.defineProperty(window, "localStorage", {
        get() { throw new DOMException("Access is denied", "SecurityError") } })`);
    }
    await enter(page, server.api, "/");
    if (storage === "cleared") await page.evaluate("localStorage.clear()");
    await page.reload();
    await untilRead(page);
    const [{ name, value }] = await page.context().cookies();
    const session = async () =>
      (await server.api.as(null).request("GET", "/api/session", undefined, { cookie: `${name}=${value}` })).status;

    const turnAway = (route) =>
      route.request().method() === "DELETE" ? route.fulfill({ status: 401 }) : route.fallback();
    await page.route("**/api/session", turnAway);
    await signOut(page).click();
    await expect(page.getByRole("alert")).toContainText("You are still signed in");
    expect(await session()).toBe(200);

    await page.unroute("**/api/session");
    await signOut(page).click();
    await expect(button(page, "Sign in")).toBeVisible();
    expect(await session()).toBe(401);
  });
}
