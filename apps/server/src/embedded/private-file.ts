import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";

/** The file's trimmed text, or null if it is missing or blank. */
export function readPrivateFile(path: string): string | null {
  return (existsSync(path) && readFileSync(path, "utf8").trim()) || null;
}

/** Writes a file that only its owner can read, and that is never seen half-written. */
export function writePrivateFile(path: string, text: string): void {
  const draft = `${path}.${crypto.randomUUID()}`;
  writeFileSync(draft, `${text}\n`, { flag: "wx", mode: 0o600, flush: true });
  renameSync(draft, path);
}
