import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const read = (path: string) => readFileSync(join(import.meta.dirname, "../../../docs", path), "utf8");
const manual = read("security.md");
const testLink = /\[([^\]]+)\]\((\.\.\/[^)]+\.(?:test|spec)\.ts)\)/g;

test("every test that the manual names exists", () => {
  const missing = [...manual.matchAll(testLink)].filter(([, name, path]) => {
    const titles = read(path).matchAll(/(?:\btest|\))\(\s*"(.+?)(?: \(seed %i\))?",/g);
    return !titles.some(([, title]) => title === name);
  });
  expect(missing.map(([link]) => link)).toEqual([]);
});

test("every claim in the manual's tables names a test", () => {
  const claims = manual.split("\n").filter((line) => line.startsWith("| ") && !line.endsWith("| Test |"));
  expect(claims.length).toBeGreaterThan(20);
  expect(claims.filter((claim) => !claim.match(testLink))).toEqual([]);
});
