// What became of a close or an end, and which buttons a tab is offered.
import { hang } from "../../support/data-stage.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { badge, button, enter, expect, joinRaw, region, short, test, tray, visit } from "./stage.ts";

const pathOf = (room, tab) => `/rooms/${room}/tabs/${tab.id}`;
const joinAda = (server, room) => joinRaw(server, room, { url: "https://shop.example.com/cart" }, "ada");

test("a forced end and a forced close of a hung tab wait for it, and their cards can be dismissed", async ({
  server,
  page,
}) => {
  await server.api.json("PATCH", "/api/rooms/b", { closeMs: 0 });
  await joinRaw(server, "b");
  const [ended, closed] = [await joinAda(server, "a"), await joinAda(server, "b")];
  await Promise.all([
    hang(server, Object.assign(ended, { room: "a" })),
    hang(server, Object.assign(closed, { room: "b" })),
  ]);

  await enter(page, server.api, pathOf("b", closed));
  await expect.soft(button(page, "Give it the lead")).toBeDisabled();
  await expect.soft(page.getByRole("main")).toContainText("It cannot lead now. The tab is hung.");
  await button(page, "Force…").click();
  await expect.soft(page.getByRole("dialog")).toContainText(`Close ada · /cart · ${short(closed.id)} of b`);
  await button(page.getByRole("dialog"), "Close by force").click();
  await expect.soft(tray(page)).toContainText(/ada · \/cart.*ends as soon as it answers\. The tab is hung\./);
  for (const name of ["Close", "Force…"]) await expect.soft(button(page, name)).toBeDisabled();
  await expect.soft(button(tray(page), "Dismiss")).toBeVisible();

  await visit(page, pathOf("a", ended));
  await expect(page).toHaveTitle(new RegExp(short(ended.id)));
  await button(page, "End the room…").click();
  await page.getByRole("dialog").getByRole("checkbox").check();
  await button(page.getByRole("dialog"), "End every tab").click();
  const card = tray(page).getByRole("listitem").filter({ hasText: "End every tab" });
  await expect(card).toContainText(/working.*1 told to end.*ada · \/cart.*The tab is hung\./);
  ended.send({ t: "goodbye", cause: "ended" });
  await expect(card).toContainText(/done.*1 ended\./);

  await button(card, "Dismiss").click();
  await button(tray(page), "Dismiss").click();
  await expect(tray(page).getByRole("listitem")).toHaveCount(0);
});

test("a close that never arrived is not given an earlier close's reason", async ({ server, page }) => {
  await server.api.json("PATCH", "/api/rooms/a", { closeMs: 0 });
  const tab = await joinAda(server, "a");
  tab.onFrame = ({ t, n }) => t === "end-offer" && tab.send({ t: "end-answer", n, declined: "unsaved" });
  await server.api.json("POST", `/api${pathOf("a", tab)}/close`, {});
  await server.api.untilEvent("a", { kind: "end-declined" });
  await enter(page, server.api, pathOf("a", tab));
  await expect.soft(region(page, "History")).toContainText("The page has unsaved work.");

  await page.route("**/close", (route) => route.abort());
  await button(page, "Close").click();
  await expect(tray(page)).toContainText(/unknown|failed/);
  await page.reload();
  await expect(badge(tray(page), "unsent")).toBeVisible();
  await expect(tray(page)).not.toContainText("unsaved");
  await page.unroute("**/close");
  await button(tray(page), "Send again").click();
  await expect(tray(page)).toContainText("It was kept open. The page has unsaved work.");
});

test("a slow Undo leaves the next close, which has a Restore once its card is dismissed", async ({ server, page }) => {
  const { api, url } = server;
  await page.setViewportSize({ width: 1366, height: 650 });
  await api.json("PATCH", "/api/rooms/a", { closeMs: 600_000 });
  const token = await api.token("a", { user: "ada", can: ["lead", "managed"] });
  const tab = await RawTab.join(url, "a", token, { url: "https://shop.example.com/cart" });
  tab.send({ t: "handlers", handlers: [{ name: "ping" }], started: [] });
  await api.untilTab("a", tab.id, { state: "present" });
  await enter(page, api, pathOf("a", tab));

  const answered = Promise.withResolvers<void>();
  await page.route(
    "**/restore",
    async (route) => {
      const response = await route.fetch();
      await answered.promise;
      await route.fulfill({ response });
    },
    { times: 1 },
  );
  await button(page, "Close").click();
  await button(tray(page), "Undo").click();
  await expect(tray(page)).toContainText(/close was taken back/);
  await button(page, "Close").click();
  await expect(button(tray(page), "Undo")).toBeVisible();

  const [cards, form] = [await tray(page).boundingBox(), await region(page, "Run a command").boundingBox()];
  const overlaps = cards.x + cards.width > form.x && cards.y < form.y + form.height;
  expect.soft(overlaps, "the tray covers the Run form").toBe(false);

  answered.resolve();
  await expect(tray(page)).toContainText("The close is taken back.");
  await expect.soft(button(tray(page), "Undo")).toBeVisible();
  for (const dismiss of (await button(tray(page), "Dismiss").all()).toReversed()) await dismiss.click();
  await expect(button(page, "Restore")).toBeVisible();
  await button(page, "Restore").click();
  await expect.poll(async () => (await api.events({ kind: "close-cancelled" })).length).toBe(2);
});

test("a tab whose token cannot lead says so, and so does a key that cannot close", async ({ server, page }) => {
  const { api, url } = server;
  const tab = await RawTab.join(url, "a", await api.token("a", { can: [] }));
  await api.untilTab("a", tab.id, { state: "present" });
  await enter(page, api, pathOf("a", tab));
  await expect.soft(button(page, "Give it the lead")).toBeDisabled();
  await expect.soft(page.getByRole("main")).toContainText("Its token does not let it lead.");

  const { key } = await api.json("POST", "/api/keys", { role: "observer" });
  await page.goto("about:blank");
  await enter(page, api.as(key), pathOf("a", tab));
  await expect(page.getByRole("main")).toContainText("It takes an operator's key");
});
