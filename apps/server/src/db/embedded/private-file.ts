import { renameSync, writeFileSync } from "node:fs";

export { readPrivateFile } from "@tabwatch/api/data-dir";

/** Writes a file that only its owner can read, and that is never seen half-written. */
export function writePrivateFile(path: string, text: string): void {
  const draft = `${path}.${crypto.randomUUID()}`;
  writeFileSync(draft, `${text}\n`, { flag: "wx", mode: 0o600, flush: true });
  renameSync(draft, path);
}
