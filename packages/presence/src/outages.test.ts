import { expect, test } from "bun:test";
import { crowdMs, crowdTabs, fastBeatMs, maxUnreadMs } from "@tabwatch/protocol";
import { Timeline } from "./testing/timeline.ts";

test("tabs that return after a restart, in any order and state, leave no event", () => {
  const time = new Timeline();
  const [leader, follower, hung, frozen] = [time.open(), time.open(), time.open().block(), time.open()];
  frozen.change({ visibility: "hidden", frozen: true }).beating = false;
  const before = time.pass(5000).events.length;
  time.restart();
  hung.blockedAt = -5000;
  follower.hello();
  time.pass(9000);
  leader.hello();
  hung.beat({ down: true }).beating = true;
  time.pass(30_000);
  expect(time.events.slice(before)).toEqual([]);
  expect([leader.leads, leader.frames.findLast((frame) => frame.term).term]).toEqual([true, 1]);
});

test.each([15_000, 200_000])("a gap of %i ms after a restart leaves out the time before it", (gapMs) => {
  const time = new Timeline();
  const page = time.open();
  time.pass(60_000).restart().pass(gapMs);
  page.hello();
  expect(time.eventsOf("tab-state").at(-1).data).toMatchObject({ from: "unreachable", gapMs });
});

test("a tab that does not return is unreachable after 10 s, and only then loses the lead", () => {
  const time = new Timeline();
  const [leader, follower] = [time.open(), time.open()];
  time.restart();
  follower.hello();
  time.pass(9900);
  expect(leader.view).toMatchObject({ state: "present", leader: true });
  time.pass(200);
  expect([leader.verdict, follower.leads]).toEqual(["unreachable/not-returned", true]);
});

test("a drop that a restart interrupts is not called a crash", () => {
  const time = new Timeline();
  const page = time.open().drop();
  time.pass(500).restart().pass(10_000);
  expect(page.verdict).toBe("vanished/unobserved");
});

test("after a restart a successor waits 3 s, and a predecessor that returns after all is the duplicate", () => {
  const time = new Timeline();
  const first = time.open().send({ t: "emit", n: 1, name: "saved" });
  const { id } = first;
  time.restart();
  const second = first.successor(false).arrive().hello();
  time.pass(2900);
  expect(second.frames).toEqual([]);
  time.pass(100);
  first.hello().send({ t: "emit", n: 1, name: "saved" });
  expect([second.id, second.verdict, first.verdict]).toEqual([id, "present", "present"]);
  expect(first.id).not.toBe(id);
  expect(time.eventsOf("app-event")).toHaveLength(1);
});

test("a stall of the server is no evidence against a tab", () => {
  const time = new Timeline();
  const page = time.open();
  time.now += 10_000;
  time.do((presence, now) => presence.stalled(10_000, now));
  time.do((presence, now) => presence.tick(now, now + time.wallOffset));
  time.pass(20_000);
  expect(page.states).toEqual(["loading", "present"]);
});

test("a proxy that drops most sockets at once is no evidence against them", () => {
  const time = new Timeline();
  const pages = Array.from({ length: 8 }, () => time.open());
  for (const [index, page] of pages.entries()) page.drop(index % 2 ? 1006 : 1001);
  time.pass(9000);
  for (const page of pages) page.hello();
  const states = new Set(time.eventsOf("tab-state").map((event) => event.state));
  expect([...states]).toEqual(["loading", "present", "leaving"]);
  expect(time.room.term).toBe(1);
});

test("a 1001 that gives a reason is a proxy's, and no sign of a crash", () => {
  const time = new Timeline();
  const page = time.open().drop(1001, "proxy restarting");
  time.pass(5000);
  expect(page.verdict).toBe("vanished/unobserved");
});

test("with the database away it records what it sees, and decides only afterwards", () => {
  const time = new Timeline();
  const [leader, dropped, follower] = [time.open(), time.open(), time.open()];
  time.do((presence, now) => presence.setPaused(true, now));
  leader.block();
  dropped.drop();
  time.pass(60_000);
  expect([leader.verdict, dropped.verdict, time.room.term]).toEqual(["hung", "leaving", 1]);
  time.do((presence, now) => presence.setPaused(false, now));
  time.pass(10_000);
  expect([dropped.verdict, follower.leads]).toEqual(["vanished/unobserved", true]);
});

test("an event that is sent again after a restart is stored once and acknowledged twice", () => {
  const time = new Timeline();
  const emit = { t: "emit", n: 1, name: "saved", data: { words: 120 } };
  const page = time.open().send(emit);
  time.restart();
  page.hello().send(emit);
  expect(time.eventsOf("app-event")).toMatchObject([{ data: { name: "saved", data: { words: 120 } } }]);
  expect(page.frames.filter((frame) => frame.t === "emitted")).toHaveLength(2);
});

test.each([
  [crowdTabs, "present"],
  [crowdTabs / 10, "unreachable/not-returned"],
])("while %i tabs a second come back, a leader that is not back after 12 s is %s", (perSecond, verdict) => {
  const time = new Timeline();
  const [leader, follower] = [time.open(), time.open()];
  const waves = Array.from({ length: 4 }, () => Array.from({ length: perSecond }, () => time.open()));
  time.restart();
  follower.hello();
  time.pass(8000);
  for (const wave of waves) {
    for (const page of wave) page.hello();
    time.pass(1000);
  }
  expect([leader.verdict, follower.leads]).toEqual([verdict, verdict !== "present"]);
  time.pass(crowdMs);
  expect([leader.verdict, follower.leads]).toEqual(["unreachable/not-returned", true]);
});

test("a leader that is heard over HTTP, as the others are, keeps the lead while its socket queues behind a crowd", () => {
  const time = new Timeline();
  const [leader, follower] = [time.open(), time.open()];
  const waves = Array.from({ length: 12 }, () => Array.from({ length: crowdTabs }, () => time.open()));
  time.restart();
  follower.hello();
  for (const page of waves.flat()) page.beat({ down: true }).beating = true;
  for (const wave of waves) {
    leader.beat({ down: true });
    for (const page of wave) page.hello();
    time.pass(1000);
  }
  expect(follower.leads).toBe(false);
});

test("a server that is behind with reading does not take an unread pong for none", () => {
  const time = new Timeline();
  const page = time.open();
  Object.assign(page.beat(), { beating: false, pongs: false });
  time.unreadMs = maxUnreadMs - 100;
  time.pass(2250 + time.unreadMs - 100);
  expect(page.view.state).toBe("present");
  time.pass(fastBeatMs);
  expect(page.view.state).toBe("unreachable");
});

test("a room is not missing its tab while that queues behind a crowd", () => {
  const time = new Timeline();
  const page = time.open();
  const waves = Array.from({ length: 12 }, () => Array.from({ length: crowdTabs }, () => time.open()));
  time.do((presence, now) =>
    presence.setPolicy("room", { expect: { tabs: waves.flat().length + 1, graceMs: 10_000 } }, now),
  );
  page.block();
  time.pass(12_000).restart();
  for (const wave of waves) {
    for (const other of wave) other.hello();
    time.pass(1000);
  }
  expect(time.eventsOf("room-missing")).toEqual([]);
  expect(time.pass(15_000).eventsOf("room-missing")).toHaveLength(1);
});

test("tabs count as returning until they have their sockets, or have stopped coming", () => {
  const time = new Timeline();
  const [back, overHttp, frozen] = [time.open(), time.open(), time.open(), time.open()];
  frozen.change({ visibility: "hidden", frozen: true }).beating = false;
  time.restart();
  expect(time.presence.countReturning()).toBe(3);
  back.hello();
  overHttp.beat({ down: true });
  expect(time.pass(crowdMs / 2).presence.countReturning()).toBe(2);
  expect(time.pass(crowdMs).presence.countReturning()).toBe(0);
});

test("a crowd's return does not put off the verdict on a tab that has its socket", () => {
  const time = new Timeline();
  const early = time.open();
  const waves = Array.from({ length: 6 }, () => Array.from({ length: crowdTabs }, () => time.open()));
  time.restart();
  early.hello().beat().beating = false;
  for (const wave of waves) {
    for (const page of wave) page.hello();
    time.pass(1000);
  }
  expect(early.view.state).toBe("hung");
});

test("a server that is behind with reading blames no tab for that, and is only as late with a true verdict", () => {
  const time = new Timeline();
  const [unread, silent] = [time.open(), time.open()];
  const before = time.events.length;
  time.unreadMs = 2 * maxUnreadMs;
  for (const page of [unread, silent]) page.beat().beating = false;
  time.pass(time.unreadMs + fastBeatMs);
  unread.beat().beating = true;
  expect(time.events.slice(before)).toEqual([]);
  time.pass(2 * fastBeatMs);
  expect([unread.view.state, silent.view.state]).toEqual(["present", "hung"]);
});
