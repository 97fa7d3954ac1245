// Runs before anything is installed, under Node or Bun, so it is plain JavaScript with no dependencies.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const bunVersion = manifest.dependencies.bun;
const lockfile = join(root, "bun.lock");
const modules = join(root, "node_modules");
const cache = join(modules, ".cache/tabwatch");
/** A copy of the lockfile that was last installed. */
const installedLockfile = join(cache, "bun.lock");

/** Installs what a clone is missing, and answers the path of the Bun to run. Exits with one line if it cannot. */
export function prepare({ development }) {
  try {
    // A package manager that installed Tabwatch has installed its dependencies too.
    const isClone = existsSync(lockfile) && !root.includes(`${sep}node_modules${sep}`);
    if (isClone && !isInstalled(development)) install(development);
    return findBun() ?? fetchBun();
  } catch (error) {
    console.error(`tabwatch: ${error.message}`);
    process.exit(1);
  }
}

function isInstalled(development) {
  const needed = Object.keys({ ...manifest.dependencies, ...(development && manifest.devDependencies) });
  return (
    needed.every((name) => existsSync(join(modules, name))) &&
    existsSync(installedLockfile) &&
    readFileSync(installedLockfile).equals(readFileSync(lockfile))
  );
}

function install(development) {
  mkdirSync(cache, { recursive: true });
  const hasTools = Object.keys(manifest.devDependencies).some((name) => existsSync(join(modules, name)));
  const scope = development || hasTools ? [] : ["--production"];
  console.error("Installing Tabwatch's dependencies");
  run(findBun() ?? fetchBun(), ["install", "--frozen-lockfile", "--no-summary", ...scope], root);
  writeFileSync(installedLockfile, readFileSync(lockfile));
}

function findBun() {
  if (process.versions.bun && isNewEnough(process.versions.bun)) return process.execPath;
  const folders = [join(cache, "node_modules"), ...createRequire(lockfile).resolve.paths("bun/package.json")];
  return folders.map(bunIn).find(Boolean);
}

function bunIn(folder) {
  const description = join(folder, "bun/package.json");
  if (!existsSync(description) || !isNewEnough(JSON.parse(readFileSync(description, "utf8")).version)) return undefined;
  // Until the package's install script has run, bun.exe is a small placeholder and the program is under @oven.
  const linked = join(folder, "bun/bin/bun.exe");
  if (existsSync(linked) && statSync(linked).size > 1_000_000) return linked;
  return [join(folder, "@oven"), join(folder, "bun/node_modules/@oven")]
    .filter(existsSync)
    .flatMap((scope) => readdirSync(scope).map((name) => join(scope, name, "bin/bun")))
    .find((program) => spawnSync(program, ["--version"]).status === 0);
}

function fetchBun() {
  console.error(`Fetching Bun ${bunVersion}`);
  mkdirSync(cache, { recursive: true });
  writeFileSync(join(cache, "package.json"), JSON.stringify({ dependencies: { bun: bunVersion } }));
  if (process.versions.bun) run(process.execPath, ["install", "--ignore-scripts"], cache);
  else run("npm", ["install", "--prefix", cache, "--ignore-scripts", "--no-audit", "--loglevel=error"], cache);
  const bun = findBun();
  if (!bun) throw new Error(`Bun ${bunVersion} has no build for this machine in the npm registry.`);
  return bun;
}

function isNewEnough(version) {
  return version.localeCompare(bunVersion, "en", { numeric: true }) >= 0;
}

function run(program, args, cwd) {
  // Standard output belongs to the command that the user asked for.
  const { status, error } = spawnSync(program, args, { cwd, stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error(`\`${program} ${args[0]}\` failed in ${cwd}${error ? `: ${error.message}` : ""}`);
}
