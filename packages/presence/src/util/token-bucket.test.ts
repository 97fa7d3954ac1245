import { expect, test } from "bun:test";
import { TokenBucket } from "./token-bucket.ts";

const taken = (bucket, now) => Array.from({ length: 10 }, () => bucket.take(1, now)).filter(Boolean).length;

test("it gives its burst at once, then one token per refill, and saves up no more than the burst", () => {
  const bucket = new TokenBucket(3, 100);
  expect([0, 99, 100, 350, 60_000].map((now) => taken(bucket, now))).toEqual([3, 0, 1, 2, 3]);
});

test("a debt is paid off before anything more is taken, up to the most that may be owed", () => {
  const [unbounded, bounded] = [new TokenBucket(3, 100), new TokenBucket(3, 100)];
  unbounded.borrow(8, 0);
  bounded.borrow(8, 0, 1);
  expect([unbounded.inDebtUntil, bounded.inDebtUntil]).toEqual([500, 100]);
  expect([taken(unbounded, 200), taken(bounded, 200)]).toEqual([0, 1]);
});

test("a refund gives a token back, but never more than the burst", () => {
  const bucket = new TokenBucket(3, 100);
  bucket.take(2, 0);
  bucket.refund(1);
  expect(bucket.tokens(0)).toBe(2);
  bucket.refund(5);
  expect(taken(bucket, 0)).toBe(3);
});
