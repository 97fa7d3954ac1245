import { RawTab } from "../../support/raw-tab.ts";
import { enter, expect, link, short, test, untilRead } from "./stage.ts";

test("a room of any name has links that lead to it, and shows as text", async ({ server, page }) => {
  const segment = encodeURIComponent("a b?#%2F\\名\u202e.js");
  const shown = "a b?#%2F\\名\\u202e.js";
  const tab = await RawTab.join(server.url, segment, await server.api.token(segment));
  await enter(page, server.api, "/rooms");
  await link(page, shown).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(shown);
  await page.reload();
  await untilRead(page);
  await link(page, short(tab.id)).first().click();
  await expect(page).toHaveURL(`${server.url}/rooms/${segment}/tabs/${tab.id}`);
  await expect(page.getByRole("main")).toContainText("Beating");
});
