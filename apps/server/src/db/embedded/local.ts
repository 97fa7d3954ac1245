import { randomBytes } from "node:crypto";
import { localKeyFile, localUrlFile, readLocalKey } from "@tabwatch/api/data-dir";
import { writePrivateFile } from "./private-file.ts";

export function ensureLocalKey(dataDir: string): string {
  const stored = readLocalKey(dataDir);
  if (stored) return stored;
  const key = randomBytes(32).toString("hex");
  writePrivateFile(localKeyFile(dataDir), key);
  return key;
}

export function writeLocalUrl(dataDir: string, url: string): void {
  writePrivateFile(localUrlFile(dataDir), url);
}
