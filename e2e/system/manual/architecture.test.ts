import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { blocksOf, root } from "../../support/packages.ts";

/** The folders in the page's trees. A line starts with its folders, and each level is indented by two spaces. */
const mapped = (await blocksOf("docs/architecture.md", "text")).flatMap((tree) => {
  const parents = [""];
  return Array.from(tree.matchAll(/^( *)((?:[\w/-]+\/(?: |$))+)/gm)).flatMap(([, indent, names]) => {
    const depth = indent.length / 2;
    const paths = names.match(/\S+/g).map((name) => parents[depth] + name);
    parents[depth + 1] = paths[0];
    return paths;
  });
});

test("the map has every folder", async () => {
  const files = await Bun.$`git ls-files`.cwd(root).text();
  const levels = [
    /^(apps|packages)\/[^/\n]+\/src\//gm,
    /^((apps|packages)\/[^/\n]+\/src(\/features)?|e2e)\/[^/\n]+\//gm,
  ];
  const folders = new Set(levels.flatMap((level) => files.match(level)));
  const missing = [...folders].filter(
    (folder) => !mapped.includes(folder) && !/\/(testing|__snapshots__)\/$/.test(folder),
  );
  expect(missing).toEqual([]);
});

test("every path that the pages for developers name exists", () => {
  const text = ["architecture", "development"]
    .map((page) => readFileSync(join(root, `docs/${page}.md`), "utf8"))
    .join();
  const named = Array.from(text.matchAll(/`((?:apps|packages|e2e|scripts)\/[\w./-]+)`/g), ([, path]) => path);
  expect([...mapped, ...named].filter((path) => !existsSync(join(root, path)))).toEqual([]);
});
