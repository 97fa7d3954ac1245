import { expect, test } from "bun:test";
import { systemClock } from "../base/clock.ts";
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
