// Builds the package: plain ESM for Node and Bun, and type declarations.
import { rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { $, Glob } from "bun";
import { dependencies } from "./package.json";

const root = join(import.meta.dir, "../..");
const outdir = join(import.meta.dir, "dist");

await rm(outdir, { recursive: true, force: true });
await Bun.build({
  entrypoints: [join(import.meta.dir, "src/index.ts")],
  tsconfig: join(root, "tsconfig.json"),
  target: "node",
  external: Object.keys(dependencies),
  outdir,
});
await $`${process.execPath} --bun x tsc -p ${join(import.meta.dir, "tsconfig.build.json")}`.cwd(root);

// The protocol is no package of its own, so its declarations travel inside this one.
for await (const file of new Glob("types/api/**/*.d.ts").scan({ cwd: outdir, absolute: true })) {
  const protocol = relative(dirname(file), join(outdir, "types/protocol/src/index.ts"));
  await Bun.write(file, (await Bun.file(file).text()).replaceAll('"@tabwatch/protocol"', `"${protocol}"`));
}
