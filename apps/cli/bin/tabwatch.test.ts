import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { copySources } from "../../../e2e/support/copy-sources.ts";
import { version } from "../../../package.json";
import { root } from "./bootstrap.js";

setDefaultTimeout(30_000);

// Tabwatch as a package manager leaves it, inside an app with settings of its own. A stand-in for the server
// reports what the launcher gave it.
const app = mkdtempSync(join(tmpdir(), "tabwatch it's an app-"));
const installed = join(app, "node_modules/tabwatch");
const command = join(app, "tabwatch");
const standIn = `
  import { StartError } from "./base/start-error.ts";
  export async function serve(env) {
    if (env.REFUSE) throw new StartError(env.REFUSE);
    if (env.THROW) setTimeout(() => { throw new Error(env.THROW); });
    if (env.REJECT) Promise.reject(new Error(env.REJECT));
    process.on("SIGTERM", () => process.exit(7));
    console.log(JSON.stringify({ pid: process.pid, cwd: process.cwd(), leaked: env.LEAKED ?? null }));
    await Bun.sleep(30_000);
  }`;

beforeAll(() => {
  const paths = [
    "package.json",
    "bunfig.toml",
    "tsconfig.json",
    "apps/cli",
    "packages",
    "apps/server/src/index.ts",
    "apps/server/src/base/log.ts",
    "apps/server/src/base/start-error.ts",
  ];
  copySources(paths, installed);
  writeFileSync(join(installed, "apps/server/src/serve.ts"), standIn);
  symlinkSync(join(installed, "apps/cli/bin/tabwatch.js"), command);
  writeFileSync(join(app, ".env"), "LEAKED=1");
  writeFileSync(join(app, "trap.js"), "process.exit(99)");
  writeFileSync(join(app, "bunfig.toml"), 'preload = ["./trap.js"]');
  writeFileSync(join(app, "tsconfig.json"), '{"compilerOptions":{"paths":{"commander":["./trap.js"]}}}');
});
afterAll(() => rmSync(app, { recursive: true }));

// Where Node is absent, Bun stands in for it, as it does under `bun run`.
const runtimes = { bun: process.execPath, node: Bun.which("node") ?? process.execPath };

function only(runtime, env = {}) {
  const PATH = mkdtempSync(join(app, "path-"));
  symlinkSync(runtimes[runtime], join(PATH, runtime));
  return { cwd: app, env: { PATH, ...env } };
}

test.each(["bun", "node"])("with only %s, the launcher becomes the server, untouched by the app", async (runtime) => {
  const child = Bun.spawn([command, "serve"], only(runtime));
  const { value } = await child.stdout.getReader().read();
  child.kill("SIGTERM");
  expect(await child.exited).toBe(7);
  expect(JSON.parse(Buffer.from(value).toString())).toEqual({ pid: child.pid, cwd: app, leaked: null });
});

test("run as a script by Node, it passes on the signal and the exit code", async () => {
  const child = Bun.spawn([runtimes.node, command, "serve"], { cwd: installed });
  await child.stdout.getReader().read();
  child.kill("SIGTERM");
  expect(await child.exited).toBe(7);
});

test("a failed start is one line", () => {
  const { exitCode, stdout, stderr } = Bun.spawnSync([command, "serve"], only("bun", { REFUSE: "no\n  good" }));
  expect([exitCode, `${stdout}`, JSON.parse(`${stderr}`).message]).toEqual([1, "", "no good"]);
});

test.each(["THROW", "REJECT"])("an error that nothing catches (%s) ends the server, logged without its text", (how) => {
  const { exitCode, stderr } = Bun.spawnSync([command, "serve"], only("bun", { [how]: "a secret" }));
  expect([exitCode, JSON.parse(`${stderr}`).message]).toEqual([1, "Internal error in the server."]);
  expect(`${stderr}`).not.toContain("a secret");
});

test("arguments arrive as typed", () => {
  expect(`${Bun.spawnSync([command, "--version"], only("bun")).stdout}`).toBe(`${version}\n`);
  expect(`${Bun.spawnSync([command, "--help"], only("bun")).stdout}`).toContain("Usage: tabwatch");
  expect(`${Bun.spawnSync([command, "a 'b' $PATH"], only("bun")).stderr}`).toContain("unknown command 'a 'b' $PATH'");
});

test("a clone installs when it is fresh, and again only when the lockfile changes", () => {
  const clone = join(app, "clone");
  cpSync(join(root, "apps/cli/bin"), join(clone, "apps/cli/bin"), { recursive: true });
  cpSync(join(root, "bunfig.toml"), join(clone, "bunfig.toml"));
  mkdirSync(join(clone, "apps/cli/src"));
  writeFileSync(join(clone, "apps/cli/src/main.ts"), 'console.log((await import("word")).default)');
  // Local packages keep this test off the network.
  for (const name of ["first", "second"]) {
    mkdirSync(join(clone, name));
    writeFileSync(join(clone, name, "package.json"), JSON.stringify({ name, version: "1.0.0" }));
    writeFileSync(join(clone, name, "index.js"), `export default "${name}"`);
  }
  mkdirSync(join(clone, "bun"));
  writeFileSync(join(clone, "bun/package.json"), JSON.stringify({ name: "bun", version: Bun.version }));
  const dependOn = (name) => {
    const dependencies = { bun: Bun.version, word: `file:./${name}` };
    const manifest = { type: "module", workspaces: ["bun"], dependencies, devDependencies: {} };
    writeFileSync(join(clone, "package.json"), JSON.stringify(manifest));
    expect(Bun.spawnSync([process.execPath, "install", "--lockfile-only"], { cwd: clone }).exitCode).toBe(0);
  };
  const start = () => {
    const { stdout, stderr } = Bun.spawnSync([join(clone, "apps/cli/bin/tabwatch.js")], only("bun"));
    return { printed: `${stdout}`.trim(), installed: `${stderr}`.includes("Installing") };
  };

  dependOn("first");
  expect(start()).toEqual({ printed: "first", installed: true });
  expect(start()).toEqual({ printed: "first", installed: false });
  dependOn("second");
  expect(start()).toEqual({ printed: "second", installed: true });
});
