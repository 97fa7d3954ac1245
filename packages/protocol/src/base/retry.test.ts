import { expect, test } from "bun:test";
import { backoffMs, withTimeout } from "./retry.ts";

test("a backoff doubles up to its longest delay, and jitter only shortens it", () => {
  const delays = (chance) =>
    [0, 1, 2, 3, 5000].map((n) => backoffMs(n, { firstMs: 100, longestMs: 500, jitter: 0.5 }, () => chance));
  expect(delays(0)).toEqual([100, 200, 400, 500, 500]);
  expect(delays(1)).toEqual([50, 100, 200, 250, 250]);
});

test("work that settles in time gives its outcome and leaves no timer", async () => {
  const timers = new Set();
  const later = (_ms, action) => {
    timers.add(action);
    return () => timers.delete(action);
  };
  expect(await withTimeout(Promise.resolve(1), 10, undefined, later)).toBe(1);
  await expect(withTimeout(Promise.reject(new Error("failed")), 10, undefined, later)).rejects.toThrow("failed");
  expect(timers.size).toBe(0);
});

test("work that is late gives what onTimeout returns or throws", async () => {
  const never = new Promise(() => {});
  const fail = () => {
    throw new Error("late");
  };
  expect(await withTimeout(never, 1)).toBeUndefined();
  expect(await withTimeout(never, 1, () => false)).toBe(false);
  await expect(withTimeout(never, 1, fail)).rejects.toThrow("late");
});
