import { expect, test } from "../../support/fixtures.ts";

test("the demo sends commands to its leader", async ({ server, page }, info) => {
  const { ticket } = await server.api.json("POST", "/api/tickets", {});
  await page.goto(`${server.url}/demo#ticket=${ticket}`);
  const panel = page.getByRole("region", { name: "This tab" });
  const press = (name) => panel.getByRole("button", { name }).click();
  await expect(panel).toContainText("connected, and leads");

  await press("Measure its window");
  await expect(panel).toContainText(`measure: answered, ${JSON.stringify(page.viewportSize())}`);
  await press("Count to 5");
  await expect(panel).toContainText("count: pending, 2 of 5");
  await page.screenshot({ path: info.outputPath("counting.png") });
  await press("Cancel");
  // The aborted handler throws, and that late result replaces the outcome, maybe before the page has read it.
  await expect(panel).toContainText(/count: (unknown.*it was cancelled|failed, AbortError: signal is aborted)/);
});
