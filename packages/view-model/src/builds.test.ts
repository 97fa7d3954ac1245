import { expect, test } from "bun:test";
import { distinctNames, unclearWords } from "./builds.ts";

const long = (...parts) => parts.map((part) => part.padStart(30, "-")).join("");

test("loads are called too few only while either build has few", () => {
  expect(unclearWords({ loads: 2 }, { loads: 50_000 })).toBe("too few loads to tell");
  expect(unclearWords({ loads: 50_000 }, { loads: 50_000 })).toBe("no clear change");
});

test.each([
  [["release-2027-01-02-aaaaaaa", "release-2027-01-02-bbbbbbb", "1.0"]],
  [[long("a", "x", ""), long("a", "y", ""), long("b", "x", ""), long("b", "y", "")]],
  [[long("a"), `${long("a")}1`]],
])("shortened names differ: %j", (names) => {
  const short = [...distinctNames(names, 10).values()];
  expect(new Set(short).size).toBe(names.length);
  expect(Math.max(...short.map(({ length }) => length))).toBeLessThanOrEqual(12);
});
