import { settingsFor, tabwatch } from "../../support/cli.ts";
import { crashRaw, enter, expect, expectAccessible, joinRaw, link, region, short, test } from "./stage.ts";

test("a crash's errors and heap stay inspectable after a reload", async ({ page, server }) => {
  const { api } = server;
  const room = "kiosk";
  const hello = { url: "https://shop.test/cart", build: "2.4.0", labels: { name: "Lobby" }, navigation: "navigate" };
  const first = await joinRaw(server, room, hello, "ada");
  for (const heapBytes of [3e8, 9e8]) first.send({ t: "census", sample: { heapBytes } });
  first.send({ t: "error", error: { message: "out of paper" } });
  await expect.poll(async () => (await api.tab(room, first.id)).errors).toHaveLength(1);
  await crashRaw(server, room, first);
  let last = first;
  for (const next of [{ navigation: "reload" }, { url: "https://shop.test/pay" }]) {
    const { load, ...identity } = last.identity;
    const before = [{ load, over: last !== first }];
    last = await joinRaw(server, room, { ...hello, ...identity, before, ...next }, "ada");
    await api.untilTab(room, first.id, { load: last.identity.load });
  }

  await enter(page, api, `/rooms/${room}/tabs/${first.id}`);
  await expect.soft(page.getByRole("heading", { level: 1 })).toHaveText(`Lobby · ada · /pay · ${short(first.id)}`);
  await expect.soft(region(page, "History")).toContainText(/navigated.*shop\.test\/pay.*reloaded/);
  await expect(region(page, "Loads").getByRole("row")).toHaveText([
    /Outcome/,
    /Load 3.*navigation\/pay2\.4\.0present/,
    /Load 2.*reload\/cart2\.4\.0navigated away/,
    /Load 1.*crashed/,
  ]);
  await expect(region(page, "Page errors")).toContainText("no error");
  await link(page, "Show its errors and memory").click();
  await expect(region(page, "Page errors")).toContainText("out of paper");
  await expectAccessible(page);

  await enter(page, api, "/builds/crashes");
  await region(page, "Crashes").locator(".row-link").click();
  await expect(region(page, "Verdict")).toContainText(/Load 1.*crashed.*reported by the browser/);
  await expect(region(page, "Memory")).toContainText("900.0 MB");

  await enter(page, api, "/events?state=crashed");
  await link(page, short(first.id)).first().click();
  await expect(region(page, "Page errors")).toContainText("out of paper");

  const loads = (...args) => tabwatch(settingsFor(server), ["loads", room, short(first.id), ...args]);
  expect((await loads()).out).toMatch(/navigate\tpresent.*\n.*reload\t\tnavigated away.*\n.*crashed/);
  expect((await loads(short(first.identity.load))).out).toMatch(/900\.0 MB\nerror\t.*out of paper/);
});

for (const engine of ["chromium", "firefox", "webkit"] as const) {
  test.describe(engine, () => {
    test.use({ engine });
    test("a navigation is told from a reload", async ({ realBrowser, server, site }) => {
      const { api } = server;
      const connect = { url: server.url, token: await api.token("shop") };
      const [cart, pay] = [site.page({ connect }), site.page({ connect })];
      const page = await realBrowser.open(`${cart}?secret=1`);
      const id = await page.evaluate<string>("tab.id");
      const steps = [() => page.reload(), () => page.navigate(`${pay}?secret=2#secret`), () => page.back()];
      await api.untilTab("shop", id, { state: "present" });
      for (const [index, step] of steps.entries()) {
        await step();
        await api.untilTab("shop", id, { state: "present", loads: index + 2 });
      }
      const events = await api.events({ room: "shop", kind: "tab-reloaded" });
      expect(events.map(({ data }) => [data.navigation, data.url])).toEqual([
        ["reload", cart],
        ["navigate", pay],
        [expect.stringMatching(/^(back-forward|same-page)$/), cart],
      ]);
      const { loads } = await api.json("GET", `/api/rooms/shop/tabs/${id}/loads`);
      expect(loads.map(({ url }) => url)).toEqual([cart, pay, cart, cart]);
    });
  });
}
