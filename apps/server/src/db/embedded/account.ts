import { chownSync, closeSync, openSync, statSync } from "node:fs";
import { StartError } from "../../base/start-error.ts";

export const isRoot = process.getuid?.() === 0;

/** PostgreSQL refuses to run as root, so root runs it as `nobody`. */
const nobody = { uid: 65534, gid: 65534 };

/** Root would hand another user's cluster to `nobody`, and then neither could start it. */
export function requireOwnCluster(clusterDir: string) {
  const owner = statSync(clusterDir, { throwIfNoEntry: false })?.uid;
  if (!isRoot || owner === undefined || owner === nobody.uid || owner === 0) return;
  throw new StartError(
    `The database in ${clusterDir} belongs to the user with id ${owner}. Start as that user, not as root.`,
  );
}

/** Hands a path to PostgreSQL's account, and answers the name by which that account can reach it. */
type Lend = (path: string) => string;

export type Run = { program: string; clusterDir: string; logPath: string; args: (lend: Lend) => string[] };

/** Runs one of PostgreSQL's programs with its output appended to the log, and answers whether it succeeded. */
export async function runAsPostgres({ program, clusterDir, logPath, args }: Run): Promise<boolean> {
  const log = openSync(logPath, "a", 0o600);
  const lent: number[] = [];
  const lend: Lend = (path) => {
    if (!isRoot) return path;
    chownSync(path, nobody.uid, nobody.gid);
    if (process.platform !== "linux") return path;
    // An inherited descriptor reaches the path without opening up the private folders above it.
    lent.push(openSync(path, "r"));
    return `/proc/self/fd/${2 + lent.length}`;
  };
  try {
    const command = [program, ...args(lend)];
    // Neither Tabwatch's secrets nor the user's PG* settings belong here. A shell would expand a path given by -D.
    const env = { PATH: "/usr/bin:/bin", LC_ALL: "C", PGDATA: lend(clusterDir) };
    const child = Bun.spawn(command, {
      ...(isRoot && nobody),
      cwd: "/",
      env,
      // Its own session keeps a terminal's Ctrl+C away, since the drain still needs the database.
      detached: true,
      stdio: ["ignore", log, log, ...lent],
    });
    return (await child.exited) === 0;
  } catch (error) {
    if (!isRoot || (error as NodeJS.ErrnoException).code !== "EACCES") throw error;
    throw new StartError(
      `PostgreSQL cannot run as root, and user nobody cannot reach ${program}. Move it, or start as an ordinary user.`,
    );
  } finally {
    for (const descriptor of [log, ...lent]) closeSync(descriptor);
  }
}
