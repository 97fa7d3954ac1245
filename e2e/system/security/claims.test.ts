import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const read = (path: string) => readFileSync(join(import.meta.dirname, path), "utf8");
const index = read("claims.md");
const testLink = /\[([^\]]+)\]\((\.[^)]+\.(?:test|spec)\.ts)\)/g;

test("every test that a claim names exists", () => {
  const missing = [...index.matchAll(testLink)].filter(([, name, path]) => {
    const titles = read(path).matchAll(/(?:\btest|\))\(\s*"(.+?)(?: \(seed %i\))?",/g);
    return !titles.some(([, title]) => title === name);
  });
  expect(missing.map(([link]) => link)).toEqual([]);
});

test("every claim names a test", () => {
  const claims = index.split("\n").filter((line) => line.startsWith("| ") && !line.endsWith("| Test |"));
  expect(claims.length).toBeGreaterThan(20);
  expect(claims.filter((claim) => !claim.match(testLink))).toEqual([]);
});
