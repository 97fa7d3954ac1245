import { RawTab } from "../../support/raw-tab.ts";
import { badge, button, enter, expect, expectAccessible, joinRaw, link, region, test, tray, visit } from "./stage.ts";

const order = "3f2a91c0-1111-4222-8333-444444444444";
const script = `
  tab.handle("slow", () => new Promise((answer) => { window.answer = answer; }));
  tab.handle("fail", () => { throw Object.assign(new Error("<b>No</b> tab ${order}"), { code: "no-order" }); });
  tab.handle("shot", () => new Blob(["pixels"], { type: "image/png" }));
  tab.handle("dump", () => "x".repeat(9000) + "the end");`;

async function openPage({ server, site, context }) {
  const app = await context.newPage();
  await app.goto(site.page({ connect: { url: server.url, token: await server.api.token("shop") }, script }));
  await app.waitForFunction(`tab.connection === "connected"`);
  return { app, id: await app.evaluate("tab.id") };
}

async function run(page, name) {
  await page.getByRole("combobox", { name: "Command" }).selectOption(name);
  await button(page, "Run").click();
}

test("a result that comes after the deadline is shown, also through a reload", async ({
  server,
  site,
  page,
  context,
}) => {
  const { app, id } = await openPage({ server, site, context });
  await enter(page, server.api, `/rooms/shop/tabs/${id}`);
  let asked = {};
  // Brings the deadline forward, so that the test need not wait for it.
  await page.route("**/api/rooms/shop/commands", (route) => {
    asked = route.request().postDataJSON();
    return route.continue({ postData: { ...asked, timeoutMs: 1500 } });
  });
  await run(page, "slow");
  await expect(badge(tray(page), "unknown")).toBeVisible();
  const read = page.waitForResponse(`**/commands/${asked.id}?*`);
  await page.reload();
  await read;
  await app.evaluate(`answer("at last")`);
  await expect(tray(page)).toContainText(/answered.*at last/s);
  await expect(region(page, "Commands")).toContainText(/slow.*answered.*at last/s);
  expect(asked.timeoutMs).toBeGreaterThan(13_000);
});

test("errors are whole, files are named, and results outlast a reload", async ({ server, site, page, context }) => {
  const { id } = await openPage({ server, site, context });
  for (const name of ["dump", "ping", "ping", "ping", "ping"]) {
    await server.api.json("POST", "/api/rooms/shop/commands", { name });
  }
  await enter(page, server.api, `/rooms/shop/tabs/${id}`);
  const said = `no-order: <b>No</b> tab ${order}`;
  await run(page, "fail");
  await expect.soft(tray(page)).toContainText(said);
  await button(tray(page), "Dismiss").click();
  await run(page, "shot");
  const saved = page.waitForEvent("download");
  await tray(page).getByRole("link", { name: "Download" }).click();
  expect.soft((await saved).suggestedFilename()).toMatch(/^shot-shop-[0-9a-f]{8}\.png$/);

  await page.reload();
  const history = region(page, "Commands");
  await expect(history).toContainText(said);
  await expect(history.getByRole("link", { name: /Download shot-shop.*6 bytes/ })).toBeVisible();
  await expectAccessible(page);
  await button(history, "Older").click();
  await button(history, "Read the result").click();
  await expect(history).toContainText("the end");
});

test("Run says why it is not offered, and the API reference is a click away", async ({ server, page, context }) => {
  const tab = await joinRaw(server, "shop");
  await enter(page, server.api, `/rooms/shop/tabs/${tab.id}`);
  await expect(button(page, "Run")).toBeVisible();
  tab.send({ t: "beat", seq: 1e6, lagMs: 60_000 });
  await expect.soft(region(page, "Run a command")).toContainText("The tab is hung.");
  await expect.soft(button(page, "Run")).toBeHidden();

  const watched = await RawTab.join(server.url, "shop", await server.api.token("shop", { can: [] }));
  await visit(page, `/rooms/shop/tabs/${watched.id}`);
  await expect.soft(region(page, "Run a command")).toContainText('lacks the ability "lead"');

  await expect(link(page, "API")).toBeVisible();
  const opened = context.waitForEvent("page");
  await link(page, "API").click();
  await expect((await opened).locator("#listRooms pre")).toContainText(`curl '${server.url}/api/rooms?limit=10'`);
});
