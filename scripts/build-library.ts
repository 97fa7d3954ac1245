// The `prepack` of `packages/<name>`: plain ESM and type declarations for each of its exports.
import { rm } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { buildWorker } from "@tabwatch/client/build";
import { $ } from "bun";
import { compilerOptions } from "../tsconfig.json";

const root = join(import.meta.dir, "..");
const packages = join(root, "packages");
const name = process.argv[2] as "api" | "client";
const folder = join(packages, name);
const outdir = join(folder, "dist");

const manifest = await Bun.file(join(folder, "package.json")).json();
const sources = Object.values<{ default: string }>(manifest.exports).map((entry) =>
  join(folder, "src", `${basename(entry.default, ".js")}.ts`),
);

const settings = {
  client: async () => ({ target: "browser", define: (await buildWorker()).define }) as const,
  // eventsource-parser asks for Node 22 and runs on 20, so it is bundled, with its licence.
  async api() {
    const licence = await Bun.file(join(root, "node_modules/eventsource-parser/LICENSE")).text();
    return { target: "node", footer: `/*! Includes eventsource-parser.\n\n${licence}*/` } as const;
  },
};

async function bundle() {
  const { outputs } = await Bun.build({
    entrypoints: sources,
    tsconfig: join(root, "tsconfig.json"),
    external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
    // The exports share one copy of the code, and so of its state.
    splitting: true,
    outdir,
    ...(await settings[name]()),
  });
  // Frameworks with server components need hooks marked, in the first line.
  const hooks = outputs.find(({ path }) => basename(path) === "react.js");
  if (hooks) await Bun.write(hooks.path, `"use client";\n${await hooks.text()}`);
}

function sourceOf(specifier: string, importer: string) {
  if (specifier.startsWith(".")) return resolve(dirname(importer), specifier);
  const mapped = (compilerOptions.paths as Record<string, string[]>)[specifier]?.[0];
  return mapped && join(root, mapped);
}

/** Keeps the declarations that the exports reach. Those of private packages travel along, under relative paths. */
async function declare() {
  const emitted = join(outdir, "emitted");
  const config = join(outdir, "tsconfig.json");
  const emit = { noEmit: false, declaration: true, emitDeclarationOnly: true, rootDir: packages, outDir: emitted };
  await Bun.write(
    config,
    JSON.stringify({ extends: join(root, "tsconfig.json"), compilerOptions: emit, include: sources }),
  );
  await $`${process.execPath} --bun x tsc -p ${config}`.cwd(root);

  const reached = new Set(sources);
  for (const source of reached) {
    const declaration = relative(packages, source).replace(/\.ts$/, ".d.ts");
    const text = await Bun.file(join(emitted, declaration)).text();
    const linked = text.replace(/(?<=from "|import\(")[^"]+/g, (specifier) => {
      const imported = sourceOf(specifier, source);
      if (!imported) return specifier;
      reached.add(imported);
      return relative(dirname(source), imported)
        .replace(/^(?!\.)/, "./")
        .replace(/\.ts$/, ".js");
    });
    await Bun.write(join(outdir, "types", declaration), linked);
  }
  await Promise.all([rm(emitted, { recursive: true }), rm(config)]);
}

await rm(outdir, { recursive: true, force: true });
await bundle();
await declare();
