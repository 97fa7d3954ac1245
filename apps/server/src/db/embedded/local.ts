import { randomBytes } from "node:crypto";
import { localKeyFile, localUrlFile, readLocalKey } from "@tabwatch/api/data-dir";
import { writePrivateFile } from "./private-file.ts";

export function ensureLocalKey(dataDir: string): string {
  const kept = readLocalKey(dataDir);
  if (kept) return kept;
  const key = randomBytes(32).toString("hex");
  writePrivateFile(localKeyFile(dataDir), key);
  return key;
}

export function writeLocalUrl(dataDir: string, url: string): void {
  writePrivateFile(localUrlFile(dataDir), url);
}
