import { expect, test } from "bun:test";
import { chanceOfSoMany, compareRates, rateTestLevel } from "./rates.ts";

const of = (count, loads) => ({ count, loads });
const choose = (n, k) => (k < 0 || k > n ? 0 : k === 0 ? 1 : (choose(n - 1, k - 1) * n) / k);
const upTo = (last) => Array.from({ length: last + 1 }, (_, n) => n);

test("the chance is the hypergeometric tail, for every small table", () => {
  for (const [n, m] of upTo(6).flatMap((n) => upTo(6).map((m) => [n, m])))
    for (const [a, b] of upTo(n).flatMap((a) => upTo(m).map((b) => [a, b]))) {
      const ways = upTo(n - a).reduce((sum, more) => sum + choose(n, a + more) * choose(m, b - more), 0);
      expect(chanceOfSoMany(of(a, n), of(b, m))).toBeCloseTo(ways / choose(n + m, a + b), 12);
    }
});

test.each([
  [of(0, 1), of(1, 3), "unclear"],
  [of(0, 10), of(50, 1000), "unclear"],
  [of(0, 0), of(5, 5), "unclear"],
  [of(10, 100), of(1, 100), "higher"],
  [of(0, 200), of(50, 1000), "lower"],
  [of(21_000_000, 2 ** 31), of(20_000_000, 2 ** 31), "higher"],
  [of(20_001_000, 2 ** 31), of(20_000_000, 2 ** 31), "unclear"],
])("%j after %j is %s", (now, before, change) => expect(compareRates(now, before)).toBe(change));

test.each([0.02, 0.3])("equal builds with a rate of %d are seldom called different", (rate) => {
  const chance = ({ count, loads }) => choose(loads, count) * rate ** count * (1 - rate) ** (loads - count);
  const pairs = upTo(30).flatMap((a) => upTo(120).map((b) => [of(a, 30), of(b, 120)]));
  const wrong = pairs.filter(([now, before]) => compareRates(now, before) !== "unclear");
  expect(wrong.reduce((sum, [now, before]) => sum + chance(now) * chance(before), 0)).toBeLessThan(rateTestLevel);
});
