import { cpSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";

const root = join(import.meta.dirname, "../..");

/** Part of the checkout, with its dependencies. It has no `dist`, which a test that packs may be replacing just now. */
export function copySources(paths: string[], folder: string) {
  const filter = (source: string) => basename(source) !== "dist";
  for (const path of paths) cpSync(join(root, path), join(folder, path), { recursive: true, filter });
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
}
