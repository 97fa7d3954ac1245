import { expect, test } from "bun:test";
import { Turnstile } from "./semaphore.ts";

test("a crowd passes in order, over several turns of the event loop", async () => {
  const turnstile = new Turnstile();
  const crowd = Array.from({ length: 1000 }, (_, index) => index);
  const passed = [];
  const all = Promise.all(crowd.map((index) => turnstile.pass().then(() => passed.push(index))));
  await new Promise(setImmediate);
  expect(passed.length).toBeWithin(1, 100);
  await all;
  await turnstile.pass();
  expect(passed).toEqual(crowd);
});
