import { Server } from "../../support/server.ts";
import { badge, crashRaw, enter, expect, joinRaw, region, row, section, short, test, visit } from "./stage.ts";

test("an outage keeps the last picture, says so, and misses no event", async ({ server, page }) => {
  await enter(page, server.api, "/rooms/a");
  const before = await joinRaw(server, "a");
  await expect(badge(row(page, before.id), "present")).toBeVisible();

  await server.stop();
  await expect(page.getByRole("status")).toHaveText("Reconnecting");
  await expect(page.getByRole("alert")).toContainText("Out of touch with the server");
  await expect(region(page, "Live tabs")).toContainText("may be out of date");
  await expect(badge(row(page, before.id), "present")).toBeVisible();

  await server.restart();
  const after = await joinRaw(server, "a");
  await expect(badge(row(page, after.id), "present")).toBeVisible();
  await expect(page.getByRole("alert")).toBeHidden();
  const arrivals = region(page, "Recent events")
    .getByRole("listitem")
    .filter({ has: badge(page, "present") });
  await expect(arrivals).toContainText([short(after.id), short(before.id)]);
  await expect(arrivals).toHaveCount(2);
});

test("a standby shows history, and what it cannot read is failed, not empty", async ({ server, page }) => {
  const tab = await joinRaw(server, "a", { build: "1.0" });
  await crashRaw(server, "a", tab);
  await using standby = new Server(server.databaseUrl);
  await standby.untilHealth("standby");

  await enter(page, standby.api, "/events");
  await expect(badge(region(page, "Events"), "crashed")).toBeVisible();
  await section(page, "Builds");
  await expect(region(page, "Builds")).toContainText("100% (1)");
  await visit(page, "/builds/crashes");
  await expect(region(page, "Crashes")).toContainText(short(tab.id));
  await visit(page, "/builds/crashes?certainty=maybe");
  await expect(region(page, "Crashes")).toContainText(/could not be read.*certainty/);
  await visit(page, "/rooms/a");
  await expect(region(page, "Timeline").getByRole("img")).toHaveAccessibleName(/gone: crashed/);

  await section(page, "Overview");
  await expect(region(page, "Hangs and crashes")).toContainText("0 hangs and 1 crash");
  await expect(region(page, "Servers")).toContainText(/writer.*standby/);
  await expect(region(page, "Needs attention")).toContainText("This could not be read");
});
