import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";

export type Postmaster = { pid: number; port: number; ready: boolean };

/** The server process that is running this cluster, if any. */
export function findPostmaster(clusterDir: string): Postmaster | null {
  const [pid, , , port, , , , status] = readIfThere(pidFile(clusterDir)).split("\n");
  if (!isPostgres(Number(pid))) return null;
  return { pid: Number(pid), port: Number(port), ready: status?.trim() === "ready" };
}

/** After a reboot the recorded id may be another program's, which PostgreSQL would take for a running server. */
export function forgetDeadPostmaster(clusterDir: string): void {
  if (!findPostmaster(clusterDir)) rmSync(pidFile(clusterDir), { force: true });
}

function pidFile(clusterDir: string): string {
  return join(clusterDir, "postmaster.pid");
}

function isPostgres(pid: number): boolean {
  if (!(pid > 0)) return false;
  // A zombie (Z) is dead: in a container, nothing may ever reap it.
  if (process.platform === "linux") return /^\d+ \(postgres\) [^Z]/.test(readIfThere(`/proc/${pid}/stat`));
  return /^[^Z].*postgres/.test(Bun.spawnSync(["ps", "-o", "stat=,comm=", "-p", String(pid)]).stdout.toString());
}

/** These files vanish with their process, at any moment. */
function readIfThere(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return "";
    throw error;
  }
}
