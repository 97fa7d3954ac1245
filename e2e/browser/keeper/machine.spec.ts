import { chmodSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findChromium } from "../../support/browser/programs.ts";
import { until } from "../../support/wait.ts";
import { expect, HEADLESS, test } from "./stage.ts";

const releasedKeeper = [process.execPath, join(import.meta.dirname, "../../releases/0.1.0/keeper.js")];
const asNobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];

function portsOf(pid: number) {
  const open = readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return [];
    }
  });
  return ["tcp", "tcp6"]
    .flatMap((table) => readFileSync(`/proc/net/${table}`, "utf8").split("\n"))
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === "0A" && open.includes(`socket:[${fields[9]}]`))
    .map((fields) => fields[1]);
}

test("another user of the machine reaches neither DevTools nor the token", async ({ keepers }) => {
  test.skip(process.getuid() !== 0, "Only root can act as another user.");
  chmodSync(keepers.dataDir, 0o755);
  mkdirSync(join(keepers.dataDir, "keeper"), { mode: 0o755 });
  const keeper = keepers.start("private", HEADLESS);
  await keepers.present("private");
  const [pid] = keepers.browserIds();
  const relay = Number(/PPid:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
  expect([pid, relay, keeper.pid].flatMap(portsOf)).toEqual([]);

  const socket = join(keepers.folderOf("private"), "devtools");
  const finds = (user: string[]) => Bun.spawnSync([...user, "sh", "-c", 'test -S "$0" && echo yes || echo no', socket]);
  expect([[], asNobody].map((user) => `${finds(user).stdout}`.trim())).toEqual(["yes", "no"]);

  const browser = await keepers.inspect("private");
  const token = await browser.evaluate((await browser.pages())[0], "location.hash.slice(1)");
  const listed = `${Bun.spawnSync([...asNobody, "sh", "-c", "cat /proc/[0-9]*/cmdline"]).stdout}`;
  expect([listed.includes(keepers.dataDir), listed.includes(token)]).toEqual([true, false]);
});

test("the released keeper's browser, tabs and profile are taken over", async ({ server, keepers }) => {
  const released = keepers.start("old", HEADLESS, {}, releasedKeeper);
  const [tab] = await keepers.present("old");
  const old = await keepers.inspect("old");
  const [target] = await old.pages();
  await old.evaluate(target, `dirty = true; localStorage.kept = "yes"`);
  await server.api.untilTab("old", tab.id, { unsaved: true });
  await until("the keeper to note the tab", () => keepers.noted("old", tab.id));
  await released.kill();

  const next = keepers.start("old", HEADLESS);
  await next.says(new RegExp(`Other users can reach that browser[^]*Adopted tab ${tab.id.slice(0, 8)}[^]*Gave tab`));
  expect(await server.api.tab("old", tab.id)).toMatchObject({ state: "present", load: tab.load, unsaved: true });
  expect(readFileSync(join(keepers.folderOf("old"), "version"), "utf8")).toBe("1\n");

  await old.send(target, "Page.close");
  await old.devtools.send("Browser.close").catch(() => {});
  await next.says(/Started a browser/);
  const browser = await keepers.inspect("old");
  const kept = async () => browser.evaluate((await browser.pages())[0], "localStorage.kept").catch(() => null);
  await expect.poll(kept).toBe("yes");
  expect(portsOf(keepers.browserIds().at(-1))).toEqual([]);
});

test("a Chromium that is confined as Ubuntu's snap is starts", async ({ keepers }) => {
  const home = keepers.dataDir;
  const script = (path: string, text: string) =>
    writeFileSync(join(home, path), `#!/bin/sh\n${text}\n`, { mode: 0o700 });
  mkdirSync(join(home, "root/snap/bin"), { recursive: true });
  // A stand-in for snapd, which takes the hidden folder away by a mount, where AppArmor would refuse it.
  const confine = `mount -t tmpfs -o ro none "$HOME/.local" && exec "$0" "$@"`;
  script("root/snap/bin/chromium", `exec unshare -rm sh -c '${confine}' ${findChromium()} "$@"`);
  script("chromium-browser", `exec ${home}/root/snap/bin/chromium "$@"`);
  const settings = { CHROMIUM_BIN: join(home, "chromium-browser"), TABWATCH_DATA_DIR: "~/.local/state/tabwatch" };
  await keepers.start("snap", HEADLESS, settings).says(/Opened a tab/);
  await keepers.present("snap");
  // Where it cannot write, Chromium goes on with its user's own profile.
  const profiles = join(home, "snap/chromium/common/tabwatch");
  expect(readdirSync(join(profiles, readdirSync(profiles)[0]))).toContain("SingletonLock");
});
