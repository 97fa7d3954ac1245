import { expect, test } from "bun:test";
import { newTimer, Timers } from "./timers.ts";

test("each timer fires once, at the first tick that its latest time allows", () => {
  let seed = 7;
  const below = (bound) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % bound;
  };
  const timers = new Timers();
  const wanted = new Map();
  let fired = [];
  const all = Array.from({ length: 40 }, (_, id) => newTimer(() => fired.push(id)));
  for (let now = 0; now < 100_000; now += below(60)) {
    for (let moves = below(5); moves > 0; moves--) {
      const id = below(all.length);
      wanted.set(id, below(8) === 0 ? Infinity : now - 100 + below(1000));
      timers.set(all[id], wanted.get(id));
    }
    const due = [...wanted].flatMap(([id, at]) => (at <= now ? id : []));
    fired = [];
    timers.fireUntil(now);
    for (const id of due) wanted.delete(id);
    expect([fired.sort(), timers.nextAt]).toEqual([due.sort(), Math.min(...wanted.values())]);
  }
});
