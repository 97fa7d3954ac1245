import { expect, test } from "bun:test";
import { Timeline } from "../testing/timeline.ts";

const hidden = { status: { visibility: "hidden" } };
const claim = (page) => page.send({ t: "claim", n: 1 }).frames.findLast((frame) => frame.t === "claimed").granted;

test("the oldest eligible tab takes over from one that is gone, and the term rises with each change", () => {
  const time = new Timeline();
  const [first, , second, third] = [time.open(), time.open({ grant: { can: [] } }), time.open(), time.open()];
  for (const page of [first, second, third]) {
    page.goodbye();
    time.pass(2000);
  }
  expect(time.eventsOf("leader-changed").map(({ data }) => [data.to, data.term])).toEqual([
    [first.id, 1],
    [second.id, 2],
    [third.id, 3],
    [null, 4],
  ]);
});

test("a room's term outlives its stay in memory", () => {
  const time = new Timeline();
  time.open().goodbye();
  time.pass(300_000).open();
  expect(time.room.term).toBe(3);
});

test("a hung leader loses the lead only to an eligible tab, and does not get it back", () => {
  const time = new Timeline();
  const first = time.open().block();
  time.pass(10_000);
  expect(time.room.leader).toBe(first.id);
  const second = time.open(hidden);
  first.unblock();
  time.pass(10_000);
  expect([first.leads, second.leads, second.verdict, time.room.term]).toEqual([false, true, "present", 2]);
});

test.each([
  [5000, false, true],
  [null, false, false],
  [0, true, true],
])("with failoverMs %p, the lead has moved after 7 s: %p, after 9 s: %p", (failoverMs, early, late) => {
  const time = new Timeline();
  const [first, second] = [time.open(), time.open()];
  time.do((presence, now) => presence.setPolicy("room", { failoverMs }, now));
  first.block();
  time.pass(7000);
  expect(second.leads).toBe(early);
  time.pass(2000);
  expect(second.leads).toBe(late);
});

test("the lead does not move to a tab that the same cut has silenced", () => {
  const time = new Timeline();
  const pages = [time.open(), time.open(hidden)];
  for (const page of pages) page.cut();
  time.pass(30_000);
  for (const page of pages) page.mend();
  expect(time.room.term).toBe(1);
});

test("a leader that reloads slowly loses the lead after 10 s", () => {
  const time = new Timeline();
  const [first, second] = [time.open(), time.open()];
  first.reload({ status: { ready: false } });
  time.pass(9900);
  expect(second.leads).toBe(false);
  time.pass(400);
  expect(second.leads).toBe(true);
});

test("a claim moves the lead at most once in 2 s, and never from a busy leader", () => {
  const time = new Timeline();
  const [first, second] = [time.open(), time.open()];
  expect([claim(second), claim(first)]).toEqual([true, false]);
  second.activity = { label: "saving", at: time.now };
  time.pass(3000);
  expect(claim(first)).toBe(false);
  expect(time.do((presence, now) => presence.moveLead("room", first.id, now))).toBeNull();
  expect([first.leads, second.leads]).toEqual([true, false]);
});

test("an operator cannot give the lead to a tab that could not use it", () => {
  const time = new Timeline();
  const watched = time.open({ grant: { can: [] } });
  expect(time.do((presence, now) => presence.moveLead("room", watched.id, now))).toMatchObject({ code: "conflict" });
  expect(time.room.leader).toBeNull();
});

test.each([
  ["a hidden follower", hidden, 4500],
  ["a visible follower", {}, 8000],
])("after a stall of their browser, the lead does not move to %s that is back first", (_, options, stallMs) => {
  const time = new Timeline();
  const [leader, follower] = [time.open(), time.open(options)];
  for (const page of [leader, follower]) page.cut();
  time.pass(stallMs);
  follower.mend();
  time.pass(500);
  leader.mend();
  time.pass(5000);
  expect([leader.states.at(-2), time.room.term]).toEqual(["unreachable", 1]);
});
