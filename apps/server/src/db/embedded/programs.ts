import { existsSync, readdirSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { StartError } from "../../base/start-error.ts";

/** A folder that holds `postgres`, `initdb` and `pg_ctl`, and their major version. */
export type Postgres = { bin: string; major: number };

export type Search = {
  /** Look here and nowhere else. */
  pgBin?: string | null;
  /** An existing cluster runs only under the major version that made it. */
  major?: number | null;
  /** Also look at what was installed into this data directory. */
  dataDir?: string;
};

export const oldestMajor = 15;
const packageFolders = ["/usr/lib/postgresql", "/opt/homebrew/opt", "/usr/local/opt", "/home/linuxbrew/.linuxbrew/opt"];

/** Finds PostgreSQL's server programs, or null. Throws if `pgBin` is given and does not fit. */
export function findPostgres({ pgBin, major, dataDir }: Search = {}): Postgres | null {
  const fits = (found: Postgres) => (major ? found.major === major : found.major >= oldestMajor);
  if (pgBin) {
    const found = inspect(pgBin);
    if (found && fits(found)) return found;
    const problem = found
      ? `PostgreSQL ${found.major}, but the database needs ${major ?? `${oldestMajor} or newer`}`
      : "no working postgres, initdb and pg_ctl";
    throw new StartError(`TABWATCH_PG_BIN (${pgBin}) holds ${problem}.`);
  }
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter).filter(Boolean),
    ...packageFolders.flatMap(versionsIn),
    ...(dataDir ? versionsIn(installFolder(dataDir)) : []),
  ];
  for (const folder of folders) {
    const found = inspect(folder);
    if (found && fits(found)) return found;
  }
  return null;
}

export function installFolder(dataDir: string): string {
  return join(dataDir, "programs");
}

/** The `bin` folders of entries such as `15` or `postgresql@17`, newest first. */
function versionsIn(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder)
    .filter((name) => /^(\d+|postgresql(@\d+)?)$/.test(name))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
    .map((name) => join(folder, name, "bin"));
}

function inspect(folder: string): Postgres | null {
  if (!["postgres", "initdb", "pg_ctl"].every((name) => Bun.which(join(folder, name)))) return null;
  const bin = dirname(realpathSync(join(folder, "postgres")));
  const major = /\(PostgreSQL\) (\d+)/.exec(Bun.spawnSync([join(bin, "postgres"), "--version"]).stdout.toString())?.[1];
  return major ? { bin, major: Number(major) } : null;
}
