import { openAgent } from "../../support/agent.ts";
import { settingsFor, tabwatch } from "../../support/cli.ts";
import { seedCrowd } from "../../support/crowd/index.ts";
import { badge, button, enter, expect, expectAccessible, link, region, row, short, test, visit } from "./stage.ts";

test.use({ viewport: { width: 1366, height: 650 } });

/** Follows a count's link, and counts the rows on every page of the list. */
async function expectToOpen(page, count, list, pageSize = 50, onward = "Next") {
  const counted = Number(/\d+/.exec(await count.innerText())[0]);
  const from = page.url();
  await count.click();
  const rows = region(page, list).locator("tbody tr");
  for (let left = counted; left > 0; left -= pageSize) {
    await expect(rows).toHaveCount(Math.min(left, pageSize));
    if (left > pageSize) await button(page, onward).click();
  }
  await expect(button(page, onward).and(page.locator(":enabled"))).toHaveCount(0);
  await visit(page, from);
}

test("counts open what they counted, and searches find gone tabs as people type", async ({ server, cluster, page }) => {
  using crowd = await seedCrowd(server);
  const column = async (query) => (await cluster.psql(server.databaseUrl, query)).flat();
  const { room } = crowd.open.find(({ state }) => state === "unreachable");
  const unreachable = (within) => within.getByRole("link", { name: /^\d+ unreachable$/ });
  await enter(page, server.api, "/");

  await test.step("the counts of tabs", async () => {
    await expectToOpen(page, unreachable(region(page, "Open tabs")), "Tabs");
    await expectToOpen(page, link(region(page, "Open tabs"), "66"), "Tabs");
    await expectToOpen(page, unreachable(region(page, "Needs attention")), "Tabs");
    await visit(page, "/tabs");
    await expectToOpen(page, unreachable(region(page, "Tabs")), "Tabs");
    await visit(page, `/rooms?search=${room}`);
    await expectToOpen(page, unreachable(region(page, "Rooms")), "Tabs");
    await visit(page, `/rooms/${room}?user=nobody`);
    await expectToOpen(page, unreachable(page), "Tabs");
  });

  await test.step("the tiles of hangs and crashes", async () => {
    await visit(page, "/");
    const counts = (tile) => region(page, `${tile}, last 24 hours`).getByRole("link", { name: /^\d/ });
    await expectToOpen(page, counts("Hangs"), "Events", 100, "Older");
    for (const n of [0, 1, 2]) await expectToOpen(page, counts("Crashes").nth(n), "Crashes");
  });

  await test.step("a search", async () => {
    const ours = "from tabwatch.tab_records where user_id = 'ada@example.com' and room like 'kiosk:%'";
    const all = await column(`select tab_id ${ours}`);
    const [crashed] = await column(`select tab_id ${ours} and state = 'crashed'`);
    const rows = region(page, "Tabs").locator("[data-tab]");
    await visit(page, "/tabs");
    await page.getByRole("searchbox", { name: "User" }).fill(" Ada@example.com ");
    await page.getByRole("searchbox", { name: "Search" }).fill("KIOSK");
    await expect(rows).toHaveCount(all.length);
    await page.getByLabel("Open or gone").selectOption("Open");
    await expect(rows).toHaveCount((await column(`select 1 ${ours} and not gone`)).length);
    await button(page, "Clear").click();

    for (const typed of [crashed, short(crashed).toUpperCase()]) {
      await visit(page, "/rooms");
      await visit(page, `/tabs?search=${typed}`);
      await expect(rows).toHaveText([new RegExp(`Screen \\d at the .* · ada@example.com · .*${short(crashed)}`)]);
      await expect(badge(row(page, crashed, "Tabs"), "gone")).toBeVisible();
    }
    await expectAccessible(page);

    await visit(page, "/builds/crashes?browser=chrome");
    const inChrome = await column("select 1 from tabwatch.crashes where browser like 'Chrome %'");
    await expect(region(page, "Crashes").locator("tbody tr")).toHaveCount(inChrome.length);
  });
});

test("tabs that went silent and were given up leave no all-clear", async ({ server, cluster, page }) => {
  using _crowd = await seedCrowd(server, { open: 0 });
  await cluster.psql(
    server.databaseUrl,
    "delete from tabwatch.loads; delete from tabwatch.tab_records where state <> 'unreachable'",
  );
  await enter(page, server.api, "/");
  const attention = region(page, "Needs attention");
  await expect(attention).toContainText("6 tabs went silent in the last hour and were given up");
  await expect(attention.locator("[data-tab]")).toHaveText(Array(6).fill(/unreachablegone/));
  await expect(attention).not.toContainText("Nothing needs attention");
  await expect(region(page, "No tab is connected")).toHaveCount(0);

  const printed = async (...args) => (await tabwatch(settingsFor(server), args)).out;
  expect(await printed("status")).toMatch(/silent\t6 tabs went silent.*unreachable, given up/s);
  expect((await printed("tabs", "--search", "example.com")).match(/\tgone\t/g)).toHaveLength(23);
  await using agent = await openAgent("http", server.api);
  expect((await agent.call("list_tabs", { search: "linus" })).tabs[0]).toMatchObject({ user: "linus", gone: true });
});
