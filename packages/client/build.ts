// Builds the package: plain ESM with its worker inside, and type declarations.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { $ } from "bun";

const root = join(import.meta.dir, "../..");
const tsconfig = join(root, "tsconfig.json");

/** The worker's script, and the `define` that puts it into any bundle that holds the SDK. */
export async function buildWorker() {
  const entrypoints = [join(import.meta.dir, "src/worker-script.ts")];
  const { outputs } = await Bun.build({ entrypoints, tsconfig, format: "iife", minify: true });
  const source = (await outputs[0]?.text()) as string;
  return { source, define: { TABWATCH_WORKER_SOURCE: JSON.stringify(source) } };
}

if (import.meta.main) {
  const outdir = join(import.meta.dir, "dist");
  await rm(outdir, { recursive: true, force: true });
  const { define } = await buildWorker();
  await Bun.build({ entrypoints: [join(import.meta.dir, "src/index.ts")], tsconfig, outdir, define });
  await $`${process.execPath} --bun x tsc -p ${join(import.meta.dir, "tsconfig.build.json")}`.cwd(root);
}
