import { expect, test } from "bun:test";
import { crashed, snapshotFor, startAt } from "./testing/samples.ts";
import { Session } from "./testing/session.ts";

test("a crash opens its own load, and ] leads on to the current one", () => {
  const top = new Session(startAt(100, 40)).load().press("4").load();
  while (top.model.place.query.screen !== "tab" && top.log.length < 50) top.press("enter").load();
  const { query } = top.model.place;
  expect(query.load).toBe(crashed.id);

  const at = crashed.since;
  const load = { loadedAt: at, url: "https://shop.test/cart", hung: false };
  const current = { ...load, id: "new", current: true, number: 2, navigation: "reload", state: "present" };
  const past = { ...load, id: crashed.id, current: false, number: 1, state: "crashed", cause: "oom" };
  const evidence = { errors: [{ at, message: "out of paper" }], samples: [{ at, heapBytes: 9e8 }] };
  const snapshot = {
    ...snapshotFor(query),
    loads: { loads: [current, past], next: null },
    past: { ...past, ...evidence },
  };
  top.send({ type: "snapshot", watch: top.model.page.watch, snapshot });
  expect(top.frame).toMatch(/Load 1.*crashed.*out of memory.*out of paper.*900\.0 MB.*reload/s);
  expect(top.frame).not.toContain("cart is undefined");
  expect(top.press("]").model.place.query).toEqual({ ...query, load: undefined });
});
