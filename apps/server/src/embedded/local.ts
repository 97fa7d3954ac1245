import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { readPrivateFile, writePrivateFile } from "./private-file.ts";

const keyFile = "admin-key";
const urlFile = "server-url";

/** The generated admin key, or null if none was generated in this data directory. */
export function readLocalKey(dataDir: string): string | null {
  return readPrivateFile(join(dataDir, keyFile));
}

export function ensureLocalKey(dataDir: string): string {
  const kept = readLocalKey(dataDir);
  if (kept) return kept;
  const key = randomBytes(32).toString("hex");
  writePrivateFile(join(dataDir, keyFile), key);
  return key;
}

/** Where the last server to use this data directory listened, or null. */
export function readLocalUrl(dataDir: string): string | null {
  return readPrivateFile(join(dataDir, urlFile));
}

export function writeLocalUrl(dataDir: string, url: string): void {
  writePrivateFile(join(dataDir, urlFile), url);
}
