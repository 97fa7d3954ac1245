import { allAtOnce, expect, STAY, test } from "./stage.ts";

const showing = (html) => `${STAY} document.body.insertAdjacentHTML("beforeend", ${JSON.stringify(html)});`;
const form = showing("<h1>Notes</h1><textarea></textarea>");

test("with no callback, whatever a user typed is unsaved", async ({ typedRooms }) => {
  async function expectKept(room, id) {
    expect(await room.end()).toMatchObject({ declined: [id], reasons: { [id]: "unsaved" } });
  }

  await allAtOnce({
    async "in a field, through a yield, reaping and an end"(name) {
      const room = typedRooms(name);
      await room.open();
      const page = await room.open({ before: form, managed: true });
      await page.locator("textarea").pressSequentially("draft");
      await room.policy({ extras: "yield" });
      await page.untilKept("yielded", "unsaved");
      await room.policy({ unusedMs: 0 });
      await page.untilKept("reaped", "unsaved");
      await expectKept(room, page.id);
      expect((await room.end(true)).acknowledged).toEqual([page.id]);
    },

    async "in an editor that takes over its input"(name) {
      const room = typedRooms(name);
      const editor = `<p contenteditable onbeforeinput="event.preventDefault(); this.append(event.data)">Text</p>`;
      const page = await room.open({ before: showing(editor) });
      await page.locator("p").pressSequentially("draft");
      await expectKept(room, page.id);
    },

    async "in a frame"(name) {
      const room = typedRooms(name);
      const page = await room.open({ before: showing(`<iframe srcdoc="<textarea></textarea>"></iframe><hr>`) });
      await page.frameLocator("iframe").locator("textarea").click();
      await page.keyboard.type("draft");
      await page.locator("hr").click();
      await expectKept(room, page.id);
    },

    async "before the page connected"(name) {
      const room = typedRooms(name);
      const page = await room.openUnconnected(form);
      await page.locator("textarea").pressSequentially("draft");
      await page.evaluate("void (tab = Tabwatch.connect(options))");
      await page.shows("tab.connection", "connected");
      await expectKept(room, await page.evaluate("tab.id"));
    },

    async "and nothing can be typed while the end handlers run"(name) {
      const room = typedRooms(name);
      const script = `lost = []; tab.on("end", () => new Promise(() => {}));
        oninput = ({ data }) => tab.connection === "connected" && lost.push(data)`;
      const page = await room.open({ before: form, script });
      await page.locator("textarea").focus();
      const ended = room.end();
      await page.shows("ends.length", 1);
      for (const key of ["a", "Escape", "Escape", "b"]) await page.keyboard.press(key);
      await Promise.all([ended, page.untilEnded("room-ended")]);
      expect(await page.evaluate("lost")).toEqual([]);
    },

    async "but a page with a callback is believed"(name) {
      const room = typedRooms(name);
      const page = await room.open({ before: form, script: "tab.unsaved(() => false)" });
      await page.locator("textarea").pressSequentially("saved");
      expect((await room.end()).acknowledged).toEqual([page.id]);
    },
  });
});

test("an ended page has run its handlers, says so, stays away, and starts again on a reload", async ({
  typedRooms,
}, info) => {
  const room = typedRooms("room");
  const script = `tab.on("end", () => { throw new Error("a broken handler") });
    tab.on("end", async () => (saved = await fetch(location.href).then(() => tab.connection)))`;
  const page = await room.open({ before: form, script, managed: true });
  await room.policy({ releaseMs: 0 });
  await room.release("agent", await room.hold("agent"));
  await page.shows("ends", [{ reason: "reaped", force: false }]);

  const { load } = await page.untilEnded("reaped");
  await expect(page.getByRole("dialog")).toContainText("This tab has been ended");
  await page.screenshot({ path: info.outputPath("notice.png") });
  // After a forced end, this is how a user gets at their text.
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();

  await expect.poll(() => page.workers().length).toBe(0);
  expect(await page.evaluate("[tab.connection, tab.error.code, thrown, saved]")).toEqual([
    "stopped",
    "ended",
    [],
    "connected",
  ]);
  expect(await page.view()).toMatchObject({ state: "ended", load });

  await page.reload();
  const { closesAt } = await page.untilView({ state: "present", loads: 2, ending: null });
  expect(Date.parse(closesAt)).toBeGreaterThan(Date.now() + 60_000);
});
