// Where a local server keeps its address and its key. The server writes there, and a client with no settings reads.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

export type Env = Record<string, string | undefined>;

export function readDataDir(env: Env): string {
  const chosen = env.TABWATCH_DATA_DIR?.trim();
  if (chosen) return absolutePath(chosen, env);
  if (env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME)) return join(env.XDG_STATE_HOME, "tabwatch");
  // PostgreSQL runs as another user then, who could not run programs installed under root's home.
  if (process.getuid?.() === 0) return "/var/lib/tabwatch";
  return absolutePath("~/.local/state/tabwatch", env);
}

export function absolutePath(path: string, env: Env): string {
  return resolve(path.replace(/^~(?=\/|$)/, () => env.HOME || homedir()));
}

/** The file's trimmed text, or null if it is missing or blank. */
export function readPrivateFile(path: string): string | null {
  return (existsSync(path) && readFileSync(path, "utf8").trim()) || null;
}

export const localKeyFile = (dataDir: string) => join(dataDir, "admin-key");
export const localUrlFile = (dataDir: string) => join(dataDir, "server-url");

/** The generated admin key, or null if none was generated in this data directory. */
export const readLocalKey = (dataDir: string) => readPrivateFile(localKeyFile(dataDir));

/** Where the last server to use this data directory listened, or null. */
export const readLocalUrl = (dataDir: string) => readPrivateFile(localUrlFile(dataDir));
