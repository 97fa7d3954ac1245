import { afterEach, expect, setDefaultTimeout, test } from "bun:test";
import { chownSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readLocalKey, readLocalUrl } from "@tabwatch/api/data-dir";
import postgres from "postgres";
import { StartError } from "../../base/start-error.ts";
import { isRoot } from "./account.ts";
import { findPostgres, openEmbedded, writeLocalUrl } from "./index.ts";
import { findPostmaster } from "./postmaster.ts";

setDefaultTimeout(60_000);

const cleanups = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

/** A data directory that does not exist yet, under a folder that only its owner can enter. */
function newDataDir() {
  const parent = mkdtempSync(join(tmpdir(), "tabwatch-embedded-"));
  const dataDir = join(parent, "my $data's dir");
  cleanups.push(async () => {
    const left = existsSync(join(dataDir, "postgres")) && running(dataDir);
    if (left) process.kill(left.pid, "SIGQUIT");
    await until(() => !left || !running(dataDir));
    rmSync(parent, { recursive: true, force: true });
  });
  return dataDir;
}

const running = (dataDir) => findPostmaster(join(dataDir, "postgres"));

async function until(condition) {
  while (!condition()) await Bun.sleep(5);
}

async function open(dataDir, settings = {}) {
  const embedded = await openEmbedded({ dataDir, pgBin: null, adminKey: null, ...settings });
  cleanups.push(embedded.close);
  return embedded;
}

function hold(dataDir, { script = join(import.meta.dir, "testing/holder.ts"), bun = process.execPath, ...user } = {}) {
  const env = { TABWATCH_DATA_DIR: dataDir, TABWATCH_PG_BIN: findPostgres().bin };
  const child = Bun.spawn([bun, script], { env, cwd: "/", detached: true, stderr: "inherit", ...user });
  const kill = () => {
    child.kill("SIGKILL");
    return child.exited;
  };
  cleanups.push(kill);
  return {
    kill,
    opened: async () => JSON.parse(Buffer.from((await child.stdout.getReader().read()).value).toString()),
    pressCtrlC() {
      process.kill(-child.pid, "SIGINT");
      return child.exited;
    },
  };
}

async function query(url, text) {
  const sql = postgres(url);
  return [...(await sql.unsafe(text).finally(() => sql.end()))];
}

test("a cluster is private and durable, and keeps its URL, key and rows across starts", async () => {
  const dataDir = newDataDir();
  expect(readLocalKey(dataDir)).toBeNull();
  const first = await open(dataDir);
  const names = "'fsync', 'listen_addresses', 'server_encoding', 'unix_socket_directories'";
  const settings = await query(first.url, `select setting from pg_settings where name in (${names}) order by name`);
  expect(settings.map((row) => row.setting)).toEqual(["on", "127.0.0.1", "UTF8", ""]);
  await expect(query(first.url.replace(/:\w+@/, ":wrong@"), "select 1")).rejects.toThrow("password");
  writeLocalUrl(dataDir, "http://127.0.0.1:7420");
  expect([".", ...readdirSync(dataDir)].filter((name) => statSync(join(dataDir, name)).mode & 0o077)).toEqual([]);
  await query(first.url, "create table kept as select 'é' as word");
  await first.close();
  expect(running(dataDir)).toBeNull();

  const second = await open(dataDir);
  expect([second.url, second.adminKey]).toEqual([first.url, first.adminKey]);
  expect([readLocalKey(dataDir), readLocalUrl(dataDir)]).toEqual([first.adminKey, "http://127.0.0.1:7420"]);
  await second.close();

  const squatter = Bun.listen({ hostname: "127.0.0.1", port: Number(new URL(first.url).port), socket: { data() {} } });
  cleanups.push(() => squatter.stop(true));
  const third = await open(dataDir, { adminKey: "chosen" });
  expect(third.adminKey).toBe("chosen");
  expect(await query(third.url, "table kept")).toEqual([{ word: "é" }]);
});

test("processes that race on the first start share one cluster, and the last to leave stops it", async () => {
  const dataDir = newDataDir();
  const [first, second] = [hold(dataDir), hold(dataDir)];
  const [opened, alsoOpened] = await Promise.all([first.opened(), second.opened()]);
  expect(alsoOpened).toEqual(opened);
  const { pid } = running(dataDir);

  await first.kill();
  await (await open(dataDir)).close();
  expect(running(dataDir).pid).toBe(pid);

  expect(await second.pressCtrlC()).toBe(0);
  expect(running(dataDir)).toBeNull();
  expect(await query((await open(dataDir)).url, "table drained")).toHaveLength(1);
});

test("a start recovers from kill -9 of Tabwatch, of PostgreSQL, and from a reused process id", async () => {
  const dataDir = newDataDir();
  const holder = hold(dataDir);
  await query((await holder.opened()).url, "create table kept as select 1 as n");
  const { pid } = running(dataDir);
  await holder.kill();
  const adopter = await open(dataDir);
  expect(running(dataDir).pid).toBe(pid);

  process.kill(pid, "SIGKILL");
  await until(() => !running(dataDir));
  await adopter.close();
  const recovered = await open(dataDir);
  expect(await query(recovered.url, "table kept")).toEqual([{ n: 1 }]);

  const pidFile = join(dataDir, "postgres/postmaster.pid");
  const record = await Bun.file(pidFile).text();
  await recovered.close();
  const bystander = Bun.spawn(["sleep", "60"], isRoot ? { uid: 65534 } : {});
  cleanups.push(() => bystander.kill());
  writeFileSync(pidFile, record.replace(/^\d+/, String(bystander.pid)));
  expect(await query((await open(dataDir)).url, "table kept")).toEqual([{ n: 1 }]);
});

test("a first start that was killed during initdb is done again", async () => {
  const dataDir = newDataDir();
  const holder = hold(dataDir);
  await until(() => existsSync(dataDir) && readdirSync(dataDir).some((n) => existsSync(join(dataDir, n, "base"))));
  await holder.kill();
  expect(existsSync(join(dataDir, "postgres"))).toBe(false);
  expect(await query((await open(dataDir)).url, "select 1 as n")).toEqual([{ n: 1 }]);
});

test("an ordinary user runs the cluster as themselves", async () => {
  const dataDir = newDataDir();
  const home = join(dataDir, "..");
  const user = isRoot ? { uid: 65534, gid: 65534 } : { uid: process.getuid(), gid: process.getgid() };
  chownSync(home, user.uid, user.gid);
  // The checkout and Bun may be where that user cannot read them.
  await Bun.build({ entrypoints: [join(import.meta.dir, "testing/holder.ts")], target: "bun", outdir: home });
  await Bun.$`cp ${process.execPath} ${home}/bun`;
  const holder = hold(dataDir, { script: join(home, "holder.js"), bun: join(home, "bun"), ...user });
  await holder.opened();
  expect(statSync(join(dataDir, "postgres")).uid).toBe(user.uid);
  expect(await holder.pressCtrlC()).toBe(0);
  expect(running(dataDir)).toBeNull();
});

test("a cluster of another version is left alone", async () => {
  const dataDir = newDataDir();
  mkdirSync(join(dataDir, "postgres"), { recursive: true });
  writeFileSync(join(dataDir, "postgres/PG_VERSION"), "99\n");
  await expect(open(dataDir, { pgBin: findPostgres().bin })).rejects.toThrow("the database needs 99");
  expect(readdirSync(join(dataDir, "postgres"))).toEqual(["PG_VERSION"]);
});

test("what cannot work is a StartError that names the cause", async () => {
  const dataDir = newDataDir();
  await expect(open(dataDir, { pgBin: dataDir })).rejects.toThrow(/^TABWATCH_PG_BIN .* no working postgres/);
  await expect(open(join(dataDir, "admin-key"))).rejects.toThrow(/TABWATCH_DATA_DIR/);
  await (await open(dataDir)).close();
  writeFileSync(join(dataDir, "postgres/postgresql.conf"), "nonsense = 1\n");
  const error = await open(dataDir).catch((error) => error);
  expect(error).toBeInstanceOf(StartError);
  expect(error.message).toMatch(/^PostgreSQL could not start: configuration file .* contains errors.*postgres\.log$/);
});

test("root leaves another user's cluster as it is", async () => {
  const dataDir = newDataDir();
  const cluster = join(dataDir, "postgres");
  mkdirSync(cluster, { recursive: true });
  const owner = isRoot ? 1234 : process.getuid();
  chownSync(cluster, owner, -1);
  // In a process of its own, which takes itself for root.
  const script = `process.getuid = () => 0; (await import("./index.ts")).openEmbedded(${JSON.stringify({ dataDir })})`;
  const { stderr } = await Bun.$`${process.execPath} -e ${script}`
    .cwd(import.meta.dir)
    .nothrow()
    .quiet();
  expect(stderr.toString()).toContain(`belongs to the user with id ${owner}`);
  expect(statSync(cluster).uid).toBe(owner);
});
