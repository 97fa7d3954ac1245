// The private PostgreSQL that a server runs when it has no DATABASE_URL. Several processes may share it.
// `programs.ts` and `install.ts` find or install PostgreSQL, `cluster.ts` creates, starts and stops it,
// and `local.ts` writes the URL and the key that the CLI reads. Processes take turns by `@tabwatch/file-lock`.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { FileLock } from "@tabwatch/file-lock";
import { StartError } from "../../base/start-error.ts";
import { Cluster } from "./cluster.ts";
import { ensureLocalKey } from "./local.ts";

export { writeLocalUrl } from "./local.ts";
export { findPostgres, type Postgres } from "./programs.ts";

export type EmbeddedOptions = { dataDir: string; pgBin: string | null; adminKey: string | null };
export type Embedded = { url: string; adminKey: string; close(): Promise<void> };

const stuck = (path: string) => new StartError(`Another Tabwatch process is stuck holding ${path}. Stop it first.`);

/** Creates, starts or joins the private cluster in the data directory. The last process to close it stops it. */
export async function openEmbedded(options: EmbeddedOptions): Promise<Embedded> {
  const { dataDir } = options;
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    // One process at a time opens or closes the cluster, and each shares `users` for as long as it needs it.
    const gate = new FileLock(join(dataDir, "gate.lock"));
    const users = new FileLock(join(dataDir, "users.lock"));

    return await gate.during(async () => {
      const adminKey = options.adminKey ?? ensureLocalKey(dataDir);
      const cluster = await Cluster.prepare(dataDir, options.pgBin);
      const url = await cluster.start();
      users.share();

      let closing: Promise<void> | undefined;
      const leave = async () => {
        users.release();
        if (users.isFree()) await cluster.stop();
      };
      return { url, adminKey, close: () => (closing ??= gate.during(leave, stuck)) };
    }, stuck);
  } catch (error) {
    if (error instanceof Error && "code" in error) {
      throw new StartError(`Cannot use the data directory ${dataDir} (${error.message}). Set TABWATCH_DATA_DIR.`);
    }
    throw error;
  }
}
