import { expect, test } from "bun:test";
import { gatherBurst, gatherMs } from "@tabwatch/protocol";
import { systemClock } from "../base/clock.ts";
import { SimulatedClock } from "../base/testing/simulated-clock.ts";
import { TurnThrottle } from "./throttle.ts";

test("a crowd passes in order, over several turns of the event loop", async () => {
  const throttle = new TurnThrottle(systemClock);
  const crowd = Array.from({ length: 1000 }, (_, index) => index);
  const passed = [];
  const all = Promise.all(crowd.map((index) => throttle.pass().then(() => passed.push(index))));
  await new Promise(setImmediate);
  expect(passed.length).toBeWithin(1, 100);
  await all;
  await throttle.pass();
  expect(passed).toEqual(crowd);
});

test("gatherBurst, gatherMs: a steady stream passes in groups, and none waits long", async () => {
  const clock = new SimulatedClock();
  const throttle = new TurnThrottle(clock, { gathers: true });
  const passes = [];
  for (let count = 0; count < 2000; count++) {
    const cameAt = clock.now();
    throttle.pass().then(() => passes.push({ at: clock.now(), waitMs: clock.now() - cameAt }));
    await clock.advance(5);
  }
  expect(passes.slice(0, gatherBurst).filter(({ waitMs }) => waitMs > 0)).toEqual([]);
  expect(Math.max(...passes.map(({ waitMs }) => waitMs))).toBeLessThanOrEqual(gatherMs);
  expect(new Set(passes.map(({ at }) => at)).size).toBeLessThanOrEqual(gatherBurst + 10_000 / gatherMs);
});
