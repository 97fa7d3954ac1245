import { button, enter, expect, expectAccessible, joinRaw, link, region, short, test } from "./stage.ts";

test.use({ timezoneId: "Asia/Kolkata" });

const rows = (page) => region(page, "Events").locator("tbody tr");

async function emit({ api }, room, tab, n, name) {
  tab.send({ t: "emit", n, name });
  return api.untilEvent(room, { kind: "app-event", data: { name } });
}

async function exported(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Export CSV").click()]);
  return (await Bun.file(await download.path()).text()).trim().split("\r\n").slice(1);
}

test("events lead with the user and page, and are found by user, build, short id and time", async ({
  server,
  page,
}) => {
  const ada = await joinRaw(server, "find", { build: "v1", url: "https://shop.test/cart" }, "ada@example.com");
  const bob = await joinRaw(server, "find", { build: "v2" }, "bob");
  await emit(server, "find", ada, 1, "by-ada");
  const { at } = await emit(server, "find", bob, 1, "by-bob");
  await enter(page, server.api, "/rooms/find");
  await expect(region(page, "Recent events")).toContainText(`ada@example.com · /cart${short(ada.id)}`);
  await link(page, "All events").click();
  await page.getByLabel("Kind").selectOption({ label: "App event" });
  await expect(rows(page)).toContainText([/bob.*by-bob/, /ada@example.com · \/cart.*by-ada/]);

  for (const [field, typed, found] of [
    ["User", "Ada@Example.com", /by-ada/],
    ["Build", "v2", /by-bob/],
    ["Tab", short(ada.id), /by-ada/],
  ]) {
    await page.getByRole("searchbox", { name: field }).fill(typed);
    await expect(rows(page)).toHaveText([found]);
    await page.getByRole("searchbox", { name: field }).fill("");
    await expect(rows(page)).toHaveCount(2);
  }

  await page.getByLabel("Time", { exact: true }).selectOption("Yesterday");
  await expect(region(page, "Events")).toContainText("No event matches.");
  await page.getByLabel("Until").fill("2099-01-01T05:30");
  await expect(page).toHaveURL(/until=2099-01-01T00%3A00%3A00.000Z/);
  await page.reload();
  await expect(page.getByLabel("Until")).toHaveValue("2099-01-01T05:30");
  await expect(rows(page).first().locator("time")).toHaveAttribute("datetime", at);
  await expectAccessible(page);
  await page.getByLabel("Since").fill("2099-02-01T00:00");
  await expect(page.getByRole("main")).toContainText("must be later than since");
});

test("the export stops at a pause, and follows a filter that was just typed", async ({ server, page }) => {
  const ada = await joinRaw(server, "export:a", {}, "ada");
  const bob = await joinRaw(server, "export:b", {}, "bob");
  const { seq } = await emit(server, "export:a", ada, 1, "early");
  await enter(page, server.api, "/events?prefix=export&kind=app-event");
  await button(page, "Pause").click();
  await emit(server, "export:b", bob, 1, "late");
  const lines = await exported(page);
  expect(lines).toEqual([expect.stringContaining("early")]);
  expect(lines[0]).toMatch(new RegExp(`^"=""${seq}""",[\\d-]+T[\\d:.]+,export:a,.*,ada,.*,Asia/(Kolkata|Calcutta),`));

  await button(page, "Follow").click();
  await expect(rows(page)).toHaveCount(2);
  // The pause in typing, after which a filter applies by itself, never comes.
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 2000);
  await page.getByRole("searchbox", { name: "Room" }).fill("export:b");
  expect(await exported(page)).toEqual([expect.stringContaining("late")]);
});
