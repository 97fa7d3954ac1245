import { join } from "node:path";

const root = join(import.meta.dir, "../..");
const tsconfig = join(root, "tsconfig.json");

/** The worker's script, and the `define` that puts it into any bundle that holds the SDK. */
export async function buildWorker() {
  const entrypoints = [join(import.meta.dir, "src/worker-script.ts")];
  const { outputs } = await Bun.build({ entrypoints, tsconfig, format: "iife", minify: true });
  const source = (await outputs[0]?.text()) as string;
  return { source, define: { TABWATCH_WORKER_SOURCE: JSON.stringify(source) } };
}
