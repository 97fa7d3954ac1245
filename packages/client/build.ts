import { join } from "node:path";
import { privateNames } from "./private-names.ts";

const root = join(import.meta.dir, "../..");
const tsconfig = join(root, "tsconfig.json");

const squeezed = { syntax: true, whitespace: true, identifiers: true, restructure: true };

async function bundle(entry: string, format: "iife" | "esm") {
  const entrypoints = [join(import.meta.dir, "src", entry)];
  const { outputs } = await Bun.build({ entrypoints, tsconfig, format, minify: squeezed });
  return (await outputs[0]?.text()) as string;
}

/** The worker's script, and the `define` that puts it into any bundle that holds the SDK. */
export async function buildWorker() {
  const source = await bundle("worker-script.ts", "iife");
  return { source, define: { TABWATCH_WORKER_SOURCE: JSON.stringify(source) } };
}

/** /tabwatch.js. It is one function, whose own text is the worker's source, so the link is in it only once. */
export async function buildScript() {
  const whole = `(function tabwatch(TABWATCH_IN_WORKER) {
    const TABWATCH_WORKER_SOURCE = "(" + tabwatch + ")(true)";
    ${await bundle("script.ts", "esm")}
  })()`;
  const properties = { regex: new RegExp(`^(${privateNames.join("|")})$`) };
  const { minify } = await import("terser");
  // The other passes would save 20 bytes, and keep the first page waiting half as long again.
  const compress = {
    defaults: false,
    hoist_funs: true,
    join_vars: true,
    unused: true,
    reduce_vars: true,
    evaluate: true,
  };
  const { code } = await minify(whole, { ecma: 2020, compress, mangle: { properties } });
  return code as string;
}

/** The same, on another thread. */
export function buildScriptAside() {
  const worker = new Worker(new URL("script-builder.ts", import.meta.url));
  return new Promise<string>((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => reject(new Error(message));
  }).finally(() => worker.terminate());
}

/** /tabwatch-extras.js, a module. */
export const buildExtras = () => bundle("extras/index.ts", "esm");
