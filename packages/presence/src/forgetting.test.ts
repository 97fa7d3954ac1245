import { expect, test } from "bun:test";
import { leavingMs, readyMs } from "@tabwatch/protocol";
import { Presence } from "./presence.ts";
import { Timeline } from "./testing/timeline.ts";
import { World } from "./world.ts";

function openWorld() {
  const [time, world] = [new Timeline(), new World()];
  time.presence = new Presence(time.now, time.now + time.wallOffset, world);
  return { time, world };
}

test("a goodbye whose load never arrives is forgotten, and so is a lost socket", () => {
  const { time, world } = openWorld();
  time.page().goodbye();
  time.open().drop(1006);
  const kept = () => [world.earlyGoodbyes.size, world.losses.size];
  expect(kept()).toEqual([1, 1]);
  time.pass(leavingMs);
  expect(kept()).toEqual([1, 0]);
  time.pass(readyMs);
  expect(kept()).toEqual([0, 0]);
});

test("the goodbye of a load that waits out an outage is kept for it", () => {
  const time = new Timeline();
  const first = time.open().drop();
  time.do((presence, now) => presence.setPaused(true, now));
  first.successor(false).arrive().goodbye();
  time.pass(2 * readyMs);
  time.do((presence, now) => presence.setPaused(false, now));
  time.pass(15_000);
  expect(first.verdict).toBe("closed/goodbye");
});

test("a crash report that the page outlived does not count when a restart takes its socket", () => {
  const time = new Timeline();
  const page = time.open();
  time.do((presence, now) => presence.report(page.speaker, "oom", now));
  time.pass(5000).restart().pass(1000);
  page.hello();
  expect(page.states).toEqual(["loading", "present"]);
});

test("a crash report that overtakes the last beat and the close still counts", () => {
  const time = new Timeline();
  const page = time.open();
  time.do((presence, now) => presence.report(page.speaker, "oom", now));
  expect(page.beat().drop().verdict).toBe("crashed/oom");
});
