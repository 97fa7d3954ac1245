import { expect, test } from "bun:test";
import { distinctNames } from "./builds.ts";

const long = (...parts) => parts.map((part) => part.padStart(30, "-")).join("");

test.each([
  [["release-2027-01-02-aaaaaaa", "release-2027-01-02-bbbbbbb", "1.0"]],
  [[long("a", "x", ""), long("a", "y", ""), long("b", "x", ""), long("b", "y", "")]],
  [[long("a"), `${long("a")}1`]],
])("shortened names differ: %j", (names) => {
  const short = [...distinctNames(names, 10).values()];
  expect(new Set(short).size).toBe(names.length);
  expect(Math.max(...short.map(({ length }) => length))).toBeLessThanOrEqual(12);
});
