import {
  badge,
  button,
  enter,
  expect,
  joinRaw,
  link,
  region,
  row,
  section,
  short,
  test,
  tray,
  visit,
} from "./stage.ts";

/** A page whose command `count` counts its runs. */
async function openCounter({ server, site, context }, room, script = "") {
  const counter = await context.newPage();
  const connect = { url: server.url, token: await server.api.token(room) };
  const counts = `history.pushState(null, ""); runs = 0; tab.handle("count", (args) => ({ runs: ++runs, args }));`;
  await counter.goto(site.page({ connect, script: counts + script }));
  await counter.waitForFunction(`tab.connection === "connected"`);
  return {
    id: await counter.evaluate("tab.id"),
    runs: () => counter.evaluate("runs"),
    aborted: () => counter.evaluate("window.aborted"),
  };
}

const waits = `tab.handle("wait", (_, { signal }) => new Promise((end) => { signal.onabort = () => end(aborted = true); }));`;

async function run(page, name, args = "") {
  await page.getByRole("combobox", { name: "Command" }).selectOption(name);
  await page.getByLabel("Arguments").fill(args);
  await button(page, "Run").click();
}

test("an operator runs a command, moves the lead, closes with an Undo and ends", async ({
  server,
  site,
  page,
  context,
}) => {
  await server.api.json("PATCH", "/api/rooms/a", { closeMs: 60_000 });
  const first = await openCounter({ server, site, context }, "a");
  const unsaved = await openCounter({ server, site, context }, "a", `tab.unsaved(() => true); ${waits}`);
  await enter(page, server.api, `/rooms/a/tabs/${unsaved.id}`);

  await run(page, "count", "{oops");
  await expect(page.getByRole("alert")).toContainText("not JSON");
  await run(page, "count", '{"id": 9007199254740993}');
  await expect(page.getByRole("alert")).toContainText("too large");
  await page.getByLabel("Arguments").fill(' {"by": 2} ');
  await button(page, "Run").dblclick();
  await expect(tray(page)).toContainText(/answered.*"runs": 1,.*"by": 2/s);
  await button(tray(page), "Dismiss").click();

  await page.getByRole("combobox", { name: "Command" }).selectOption("wait");
  await button(page, "Run").focus();
  for (let held = 0; held < 3; held++) await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await server.api.untilEvent("a", { kind: "command-started", data: { name: "wait" } });
  await button(tray(page), "Cancel").click();
  await expect.poll(unsaved.aborted).toBe(true);
  await expect(button(tray(page), "Cancel")).toBeHidden();
  expect(await server.api.events({ kind: "command-started" })).toHaveLength(2);

  await button(page, "Give it the lead").click();
  await expect(badge(region(page, "Verdict"), "leader")).toBeVisible();

  await button(page, "Close").click();
  await server.api.untilEvent("a", { kind: "close-scheduled", tab: unsaved.id });
  await visit(page, `/rooms/a/tabs/${first.id}`);
  await expect(button(tray(page), "Undo")).toBeVisible();
  await page.reload();
  await button(tray(page), "Undo").click();
  await server.api.untilEvent("a", { kind: "close-cancelled", tab: unsaved.id });

  await visit(page, "/rooms/a/policy");
  await page.getByLabel("Undo for a close").fill("0.1");
  await server.api.json("PATCH", "/api/rooms/a", { failoverMs: null });
  await button(page, "Save").click();
  await expect.poll(async () => (await server.api.room("a")).policy).toMatchObject({ closeMs: 100, failoverMs: null });

  await visit(page, `/rooms/a/tabs/${unsaved.id}`);
  await expect(badge(region(page, "Verdict"), "leader")).toBeVisible();
  await button(page, "Close").click();
  await expect(region(page, "History")).toContainText(/kept.*unsaved/);
  await expect(tray(page)).toContainText("It was kept open. The page has unsaved work.");

  await button(page, "End the room…").click();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog"), "Enter alone cancels").toBeHidden();
  await button(page, "End the room…").click();
  await button(page.getByRole("dialog"), "End every tab").click();
  await expect(tray(page)).toContainText(
    new RegExp(`1 ended. 1 still open. .*${short(unsaved.id)}: The page has unsaved work.`),
  );

  const bystander = await joinRaw(server, "b");
  await button(page, "Force…").click();
  await visit(page, `/rooms/b/tabs/${bystander.id}`);
  await expect(page).toHaveTitle(new RegExp(short(bystander.id)));
  await button(page.getByRole("dialog"), "Close by force").click();
  await server.api.untilTab("a", unsaved.id, { state: "ended" });
  expect(await server.api.events({ room: "b", kind: "close-scheduled" })).toEqual([]);
  expect([await first.runs(), await unsaved.runs()]).toEqual([0, 1]);
});

test("a lost answer shows as unknown on every screen, and is resolved by reading", async ({
  server,
  site,
  page,
  context,
}) => {
  const counter = await openCounter({ server, site, context }, "a");
  await enter(page, server.api, `/rooms/a/tabs/${counter.id}`);
  const sent = [];
  let fault: "answers" | "requests" | null = "answers";
  await page.route("**/api/rooms/a/commands{,/*}", async (route) => {
    const body = route.request().postDataJSON();
    if (body) sent.push(body.id);
    if (!fault) return route.continue();
    if (body && fault === "answers") await server.api.json("POST", "/api/rooms/a/commands", body);
    await route.abort();
  });
  /** Reloads while the fault lasts, and then ends it. Gives how many requests had been sent. */
  async function reloadAndHeal() {
    await page.reload();
    const count = sent.length;
    await expect(badge(tray(page), "unknown")).toBeVisible();
    fault = null;
    return count;
  }

  await run(page, "count");
  await section(page, "Builds");
  await expect(badge(tray(page), "unknown")).toBeVisible();
  await expect.poll(counter.runs).toBe(1);
  const sentBefore = await reloadAndHeal();
  await expect(tray(page)).toContainText(/answered.*"runs": 1/s);
  expect([sent.length, new Set(sent).size]).toEqual([sentBefore, 1]);

  fault = "requests";
  await tray(page).getByRole("link").click();
  await run(page, "count");
  await expect(badge(tray(page), "unknown")).toBeVisible();
  await reloadAndHeal();
  await expect(badge(tray(page), "unsent")).toBeVisible();
  expect(await counter.runs()).toBe(1);
  await button(tray(page), "Send again").click();
  await expect(tray(page)).toContainText(/answered.*"runs": 2/s);
  expect(new Set(sent).size).toBe(2);
});

test("a late reply never paints another room", async ({ server, page }) => {
  const [slow, quick] = [await joinRaw(server, "slow"), await joinRaw(server, "quick")];
  await enter(page, server.api, "/rooms/quick");
  const held = [];
  await page.route("**/api/rooms/*/tabs?*", (route) => void held.push(route));
  await section(page, "Rooms");
  await link(page, "slow").click();
  await expect.poll(() => held.some((route) => route.request().url().includes("slow"))).toBe(true);
  await expect(region(page, "Live tabs")).toContainText("Loading…");

  await visit(page, "/rooms/quick");
  await expect.poll(() => held.at(-1).request().url()).toContain("quick");
  await held.pop().continue();
  await expect(row(page, quick.id)).toBeVisible();
  await held.find((route) => route.request().url().includes("slow")).continue();
  await joinRaw(server, "quick", { build: "later" });
  await expect(badge(region(page, "Recent events"), "present")).toHaveCount(2);
  await expect(row(page, quick.id)).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText(short(slow.id));
});
