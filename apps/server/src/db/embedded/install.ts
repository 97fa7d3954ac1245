import { chmodSync, mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { log } from "../../base/log.ts";
import { StartError } from "../../base/start-error.ts";
import { isRoot } from "./account.ts";
import { findPostgres, installFolder, oldestMajor, type Postgres } from "./programs.ts";

const condaMajor = 18;

/** Installs PostgreSQL from conda-forge, else offers the system's package manager, else names its command. */
export async function installPostgres(dataDir: string, major: number | null): Promise<Postgres> {
  const conda = Bun.which("micromamba") ?? Bun.which("mamba") ?? Bun.which("conda");
  if (conda) await installFromConda(conda, dataDir, major ?? condaMajor);
  let found = findPostgres({ major, dataDir });

  const command = systemCommand(major);
  if (!found && process.stdin.isTTY && process.stdout.isTTY && confirm(`Tabwatch needs PostgreSQL. Run ${command}?`)) {
    await Bun.spawn(["/bin/sh", "-c", command], { stdio: ["inherit", "inherit", "inherit"] }).exited;
    found = findPostgres({ major });
  }
  if (found) return found;
  const wanted = major ? `${major}, which made the database in ${dataDir},` : `${oldestMajor} or newer`;
  throw new StartError(`PostgreSQL ${wanted} was not found. Set TABWATCH_PG_BIN or DATABASE_URL, or run: ${command}`);
}

function systemCommand(major: number | null): string {
  if (process.platform === "darwin") return `brew install postgresql@${major ?? condaMajor}`;
  return `${isRoot ? "" : "sudo "}apt-get install -y postgresql${major ? `-${major}` : ""}`;
}

async function installFromConda(conda: string, dataDir: string, major: number): Promise<void> {
  const prefix = join(installFolder(dataDir), String(major));
  log.info(`Installing PostgreSQL ${major} from conda-forge into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(installFolder(dataDir), { recursive: true });
  // PostgreSQL's account must pass through to its programs. The other files stay unreadable to it.
  if (isRoot) chmodSync(dataDir, statSync(dataDir).mode | 0o011);
  const args = ["create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", `postgresql=${major}`];
  const failed = await Bun.spawn([conda, ...args], { stdio: ["ignore", "ignore", "inherit"] }).exited;
  if (failed) rmSync(prefix, { recursive: true, force: true });
}
