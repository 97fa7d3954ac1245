import { expect, test } from "bun:test";
import { bugs, plantedSource } from "./planted/bugs.ts";
import { tryToCatch } from "./planted/catch.ts";
import { simulateShards } from "./shard-story.ts";
import { pairSeeds, simulate } from "./story.ts";

function firstFailure(from, seeds, story = simulate) {
  for (let seed = from; seed < from + seeds; seed++) {
    const { failure } = story(seed);
    if (failure) return failure;
  }
  return null;
}

test("no verdict is wrong after any ordered pair of causes, in either browser", () => {
  expect(firstFailure(0, pairSeeds)).toBeNull();
}, 300_000);

test("no verdict is wrong in longer stories", () => {
  expect(firstFailure(pairSeeds, 300)).toBeNull();
}, 300_000);

test("shards have one owner each through any faults, come to rest, and move no more than they must", () => {
  expect(firstFailure(0, 80, simulateShards)).toBeNull();
}, 300_000);

test("a story depends only on its seed", () => {
  const seeds = Array.from({ length: 10 }, (_, index) => pairSeeds + index);
  const transcripts = (order) => order.map((seed) => simulate(seed).transcript());
  const first = transcripts(seeds);
  expect(new Set(first).size).toBe(seeds.length);
  expect(transcripts(seeds.toReversed()).toReversed()).toEqual(first);
}, 60_000);

test("every planted bug still fits the code, and one that no longer does is an error", () => {
  for (const bug of Object.values(bugs)) expect(plantedSource(bug)).toContain(bug.wrong);
  expect(() => plantedSource({ file: "package.json", right: "no such text", wrong: "" })).toThrow("has 0 copies");
});

test("a planted bug is caught", () => {
  expect(tryToCatch("the journal tells before it commits", 0, 20)).toMatchObject({ caught: true });
}, 60_000);
