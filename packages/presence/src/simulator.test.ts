import { expect, test } from "bun:test";
import { pairSeeds, simulate } from "./testing/simulator/story.ts";

function firstFailure(from, seeds) {
  for (let seed = from; seed < from + seeds; seed++) {
    const { failure } = simulate(seed);
    if (failure) return failure;
  }
  return null;
}

test("no verdict is wrong after any ordered pair of causes, in either browser", () => {
  expect(firstFailure(0, pairSeeds)).toBeNull();
}, 60_000);

test("no verdict is wrong in longer stories", () => {
  expect(firstFailure(pairSeeds, 2000)).toBeNull();
}, 60_000);
