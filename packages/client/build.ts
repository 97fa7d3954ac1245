import { join } from "node:path";

const root = join(import.meta.dir, "../..");
const tsconfig = join(root, "tsconfig.json");

async function bundle(entry: string) {
  const entrypoints = [join(import.meta.dir, "src", entry)];
  const { outputs } = await Bun.build({ entrypoints, tsconfig, format: "iife", minify: true });
  return (await outputs[0]?.text()) as string;
}

/** The worker's script, and the `define` that puts it into any bundle that holds the SDK. */
export async function buildWorker() {
  const source = await bundle("worker-script.ts");
  return { source, define: { TABWATCH_WORKER_SOURCE: JSON.stringify(source) } };
}

/** /tabwatch.js. It is one function, whose own text is its worker's source, so that it holds the worker only once. */
export const buildScript = async () => `(function tabwatch(TABWATCH_IN_WORKER) {
const TABWATCH_WORKER_SOURCE = "(" + tabwatch + ")(true)";
${await bundle("script.ts")}})()`;
