import { fastBeatMs, pingMs } from "@tabwatch/protocol";
import { until } from "../../support/wait.ts";
import { expect, HEADLESS, test } from "./stage.ts";

test("a kiosk heals itself, through its keeper's death and the server's absence", async ({ server, keepers }) => {
  const { api } = server;
  let keeper = keepers.start("kiosk", ["--patience", "2s", ...HEADLESS]);
  let [tab] = await keepers.present("kiosk");
  let browser = await keepers.inspect("kiosk");
  let [target] = await browser.pages();
  const beatAfter = (time: number) =>
    until("a later beat", async () => Date.parse((await api.tab("kiosk", tab.id)).lastBeatAt) > time);
  expect(tab).toMatchObject({ visibility: "visible", managed: false });

  await test.step("a second keeper stops", async () => {
    const second = keepers.start("kiosk", HEADLESS);
    expect(await second.exited).toBe(2);
    expect(second.output).toMatch(/^tabwatch: Another keeper is already running for room kiosk.*\n$/);
  });

  await test.step("a crash is confirmed and healed", async () => {
    await until("the keeper to note the tab", () => keepers.noted("kiosk", tab.id));
    browser.crash(target);
    const [healed] = await keepers.present("kiosk", 1, [tab]);
    expect(healed.id).toBe(tab.id);
    await api.untilEvent("kiosk", { state: "crashed", data: { cause: "reported" } });
    tab = healed;
  });

  await test.step("after kill -9 the next keeper adopts the browser and the tab", async () => {
    await keeper.kill();
    keeper = keepers.start("kiosk", ["--patience", "2s", ...HEADLESS]);
    await keeper.says(new RegExp(`Adopted tab ${tab.id.slice(0, 8)}`));
  });

  await test.step("with no keeper a crash makes the room missing, and the next keeper heals it", async () => {
    expect(keeper.count(/Opened|Closed|Reloaded|Started/)).toBe(0);
    await keeper.kill();
    await api.json("PATCH", "/api/rooms/kiosk", { expect: { tabs: 1, graceMs: 500 } });
    browser.crash(target);
    await api.untilEvent("kiosk", { kind: "room-missing" });
    keeper = keepers.start("kiosk", ["--patience", "2s", ...HEADLESS]);
    await api.untilEvent("kiosk", { kind: "room-recovered" });
    [tab] = await keepers.present("kiosk", 1, [tab]);
  });

  await test.step("a browser that died is started again", async () => {
    const { id } = tab;
    await beatAfter(Date.now() + 500);
    process.kill(-keepers.browserIds()[0], "SIGKILL");
    [tab] = await keepers.present("kiosk", 1, [tab]);
    await keeper.says(/Started a browser.*: the browser is gone/);
    await api.untilTab("kiosk", id, { state: "crashed", cause: "reported" });
    browser = await keepers.inspect("kiosk");
    [target] = await browser.pages();
  });

  await test.step("nothing is closed while the server is away for longer than the patience", async () => {
    const missing = await api.events({ kind: "room-missing" });
    const actions = keeper.count(/Opened|Closed|Reloaded|Started/);
    await server.stop("SIGKILL");
    await keeper.says(/Closing nothing until the server answers/);
    await Bun.sleep(2500);
    await server.restart();
    await keeper.says(/The server answers again/);
    await beatAfter(Date.now());
    expect(await api.tab("kiosk", tab.id)).toMatchObject({ state: "present", load: tab.load });
    expect(await browser.pages()).toEqual([target]);
    expect(keeper.count(/Opened|Closed|Reloaded|Started/)).toBe(actions);
    expect(await api.events({ kind: "room-missing" })).toEqual(missing);
  });

  await test.step("a keeper that is stopped leaves a tab that is unsaved or running a command", async () => {
    // The news leaves the page about as late as it can: just after a check, and then just after a beat.
    await browser.evaluate(
      target,
      `{
        const { postMessage } = Worker.prototype;
        const late = new Promise((resolve) => setTimeout(resolve, ${fastBeatMs + 1.5 * pingMs}));
        Worker.prototype.postMessage = function (message) {
          if (message.t === "status") late.then(() => postMessage.call(this, message));
          else postMessage.call(this, message);
        };
        dirty = true;
      }`,
    );
    expect(await keeper.stop()).toBe(0);
    expect(keeper.output).toMatch(/for the next keeper: .* unsaved work/);
    expect(keeper.output).toContain(`Left the browser, process ${keepers.browserIds().at(-1)},`);

    await browser.evaluate(target, "dirty = false");
    await api.json("POST", "/api/rooms/kiosk/commands", { name: "gate", id: "g", async: true, timeoutMs: 60_000 });
    await until("the command to start", () => browser.evaluate(target, `"openGate" in window`));
    // As at its deadline, the command is settled and its handler runs on.
    expect(await api.json("DELETE", "/api/rooms/kiosk/commands/g")).toMatchObject({ outcome: "unknown" });
    keeper = keepers.start("kiosk", HEADLESS);
    await keeper.says(/Adopted/);
    await keeper.stop();
    expect(keeper.output).toMatch(/for the next keeper: .* running a command/);
  });

  await test.step("and otherwise closes its browser, with a goodbye", async () => {
    await browser.evaluate(target, "openGate()");
    keeper = keepers.start("kiosk", HEADLESS);
    await keeper.says(/Adopted/);
    // As when its terminal is closed.
    expect(await keeper.stop("SIGHUP")).toBe(0);
    await browser.devtools.closed;
    await api.untilTab("kiosk", tab.id, { state: "closed" });
  });
  expect(keepers.log()).not.toContain("eyJ");
});
