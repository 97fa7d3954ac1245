import { expect, test } from "bun:test";
import { Timeline } from "../testing/timeline.ts";

const managed = { grant: { can: ["lead", "managed"] } };

function setUp(policy) {
  const time = new Timeline();
  const act = (method, ...args) => time.do((presence, now) => presence[method]("room", ...args, now));
  const hold = (name, extra) => act("hold", { name, tabs: null, viewing: false, ttlMs: null, ...extra }).lease;
  if (policy) act("setPolicy", policy);
  return { time, act, hold };
}

test("only a managed tab is reaped: 8 s after its last hold, 30 s after its last viewer, or after 10 minutes", () => {
  const { time, hold } = setUp();
  const [plain, held, viewed, unused] = [time.open(), time.open(managed), time.open(managed), time.open(managed)];
  hold("agent", { tabs: [plain.id, held.id], ttlMs: 1000 });
  hold("inspector", { tabs: [viewed.id], ttlMs: 1000, viewing: true });
  expect(held.view).toMatchObject({ holders: [{ name: "agent" }], closesAt: null });
  const start = time.now + time.wallOffset;
  time.pass(2000);
  expect(Date.parse(held.view.closesAt) - start).toBe(9000);
  time.pass(700_000);
  const endedAfter = (page) => Date.parse(page.view.since) - start;
  expect([held, viewed, unused].map(endedAfter)).toEqual([9000, 31_000, 600_000]);
  expect([plain.verdict, held.verdict]).toEqual(["present", "ended/reaped"]);
});

test("a hold taken while the offer is on its way keeps the tab", () => {
  const { time, hold } = setUp({ unusedMs: 1000 });
  const page = time.open({ ...managed, answersEnds: false });
  time.pass(1000);
  hold("agent");
  page.send({ t: "end-answer", n: page.frames.findLast(({ t }) => t === "end-offer").n });
  time.pass(60_000);
  expect([page.verdict, time.eventsOf("end-ordered")]).toEqual(["present", []]);
});

test("an old lease cannot release a new hold", () => {
  const { time, act, hold } = setUp();
  const [old, current] = [hold("agent"), hold("agent")];
  expect(act("release", "agent", old)).toMatchObject({ code: "conflict" });
  expect(act("release", "agent", current)).toBeNull();
  expect([time.room.holders, time.eventsOf("hold-taken").length]).toEqual([[], 1]);
});

test("an unsaved tab is kept, with one event, until it has saved", () => {
  const { time } = setUp({ unusedMs: 1000 });
  const page = time.open({ ...managed, objection: "unsaved" });
  time.pass(60_000);
  expect(time.eventsOf("end-declined")).toMatchObject([{ data: { reason: "reaped", why: "unsaved" } }]);
  page.objection = undefined;
  time.pass(4000);
  expect(page.verdict).toBe("ended/reaped");
});

test("ending a room says what became of each tab, and force ends the rest, also one that returns later", () => {
  const { time, act } = setUp();
  const [idle, unsaved, cutOff] = [time.open(), time.open({ objection: "unsaved" }), time.open().drop(1006)];
  const ids = act("endRoom", false);
  time.pass(2000);
  expect(time.presence.roomEnding("room", ids)).toMatchObject({
    open: false,
    answer: {
      acknowledged: [idle.id],
      declined: [unsaved.id],
      silent: [cutOff.id],
      reasons: { [unsaved.id]: "unsaved" },
    },
  });
  act("endRoom", true);
  time.pass(200_000).restart();
  expect([unsaved.verdict, cutOff.hello().verdict]).toEqual(["ended/room-ended", "ended/room-ended"]);
});

test("an offer that is read late does nothing", () => {
  const { time, act } = setUp();
  const page = time.open({ answersEnds: false });
  act("endRoom", false);
  time.pass(2500);
  page.send({ t: "end-answer", n: 1 });
  expect(page.frames.map(({ t }) => t)).not.toContain("end");
});

test("a close survives a restart with the time that it had left, and a restore cancels it", () => {
  const { time, act } = setUp();
  const [closed, restored] = [time.open(), time.open()];
  for (const page of [closed, restored]) act("close", page.id, false);
  time.pass(7000).restart(60_000);
  for (const page of [closed, restored]) page.hello();
  time.pass(900);
  expect([closed.verdict, act("cancelClose", restored.id)]).toEqual(["present", null]);
  time.pass(20_000);
  expect([closed.verdict, restored.verdict]).toEqual(["ended/closed", "present"]);
  expect(act("cancelClose", closed.id)).toMatchObject({ code: "conflict" });
});

test("time with the database away uses up no hold", () => {
  const { time, hold } = setUp();
  const page = time.open(managed);
  hold("agent", { ttlMs: 5000 });
  time.do((presence, now) => presence.setPaused(true, now));
  time.pass(60_000).do((presence, now) => presence.setPaused(false, now));
  time.pass(12_900);
  expect(page.verdict).toBe("present");
  time.pass(200);
  expect(page.verdict).toBe("ended/reaped");
});

test("only the leader's user's extra tabs yield, and only to a healthy leader", () => {
  const { time } = setUp({ extras: "yield", failoverMs: null });
  const as = (user, can = ["lead"]) => time.open({ grant: { user, can } });
  const leader = as("ada").block();
  time.pass(4000);
  const others = [as("ada"), as("bob"), as("ada", [])];
  time.pass(10_000);
  expect(others.map((page) => page.verdict)).toEqual(["present", "present", "present"]);
  leader.unblock();
  time.pass(1000);
  expect([leader, ...others].map((page) => page.verdict)).toEqual(["present", "ended/yielded", "present", "present"]);
});

test("a room is missing after its grace, never for a restart, and recovers", () => {
  const { time } = setUp({ expect: { tabs: 1, graceMs: 1000 } });
  const kiosk = time.open();
  time.restart(60_000).pass(8000);
  kiosk.hello().goodbye();
  const left = time.eventsOf("tab-state").at(-1).stamp;
  time.pass(900);
  expect(time.eventsOf("room-missing")).toEqual([]);
  time.pass(300_000);
  expect(time.room.missingStamp).toBe(left);
  time.open();
  expect([time.room.missingStamp, time.eventsOf("room-recovered").length]).toEqual([null, 1]);
});

test("a room is missing since it fell short, through restarts in its grace and after it", () => {
  const { time } = setUp({ expect: { tabs: 1, graceMs: 60_000 } });
  const kiosk = time.open();
  time.pass(5000);
  kiosk.goodbye();
  const left = time.eventsOf("tab-state").at(-1).stamp;
  time.pass(20_000).restart(30_000).pass(100_000);
  expect(time.room.missingStamp).toBe(left);
  time.restart(30_000).pass(20_000);
  expect([time.room.missingStamp, time.eventsOf("room-missing").length]).toEqual([left, 1]);
  time.open();
  expect(time.eventsOf("room-recovered")).toMatchObject([{ data: { missingMs: 200_000 } }]);
});

test("a reaped tab that is reloaded starts again as unused", () => {
  const { time, hold } = setUp();
  const page = time.open(managed);
  hold("agent", { ttlMs: 1000 });
  time.pass(12_000);
  const next = page.successor(true).arrive().hello();
  time.pass(599_000);
  expect(next.verdict).toBe("present");
  time.pass(1100);
  expect(next.verdict).toBe("ended/reaped");
});

/** Leaves a page that has accepted an offer and has been told to end, but has not read that yet. */
function acceptOnly(page) {
  const hear = page.hear.bind(page);
  page.hear = (effect) => (effect.frame?.t === "end" && !effect.frame.force ? undefined : hear(effect));
  return page;
}

test("a close outlives another end that the page takes back, unless it is restored", () => {
  const { time, act } = setUp();
  const [closed, restored] = [time.open(), time.open()].map(acceptOnly);
  for (const page of [closed, restored]) act("close", page.id, true);
  act("endRoom", false);
  expect(act("cancelClose", restored.id)).toMatchObject({ code: "conflict" });
  for (const page of [closed, restored]) page.send({ t: "end-answer", n: 1, declined: "unsaved" });
  time.pass(9000);
  expect([closed.verdict, restored.verdict]).toEqual(["ended/closed", "present"]);
});

test("a close whose offer or order the server lost is asked again", () => {
  const { time, act } = setUp();
  const [offered, ordered] = [time.open({ answersEnds: false }), acceptOnly(time.open())];
  for (const page of [offered, ordered]) act("close", page.id, false);
  time.pass(8100).do((presence, now) => presence.setPaused(true, now));
  time.pass(60_000).do((presence, now) => presence.setPaused(false, now));
  ordered.send({ t: "end-answer", n: 1, declined: "late" });
  delete ordered.hear;
  offered.answersEnds = true;
  time.pass(9000);
  expect([offered.verdict, ordered.verdict]).toEqual(["ended/closed", "ended/closed"]);
});

test("a close is dropped for a page that objects, hangs or never answers", () => {
  const { time, act } = setUp();
  const pages = [{ objection: "unsaved" }, { answersEnds: false }, { answersEnds: false }].map((it) => time.open(it));
  pages[1].block();
  for (const page of pages) act("close", page.id, false);
  time.pass(30_000);
  const whys = time.eventsOf("end-declined").map(({ data }) => data.why);
  expect(whys.toSorted()).toEqual(["hung", "present", "unsaved"]);
  expect(pages.map(({ view }) => [view.gone, view.closesAt])).toEqual(pages.map(() => [false, null]));
});

test("no tab yields to a leader that is silent in its grace period", () => {
  const { time } = setUp({ extras: "yield" });
  time.open().cut();
  time.pass(2500).do((presence, now) => presence.stalled(10_000, now));
  const extra = time.open();
  time.pass(30_000);
  expect([extra.verdict, extra.leads]).toEqual(["present", true]);
});

test.each([
  ["has died since", false, "present"],
  ["still beats", true, "ended/yielded"],
])("a hello that waited for its id is no fresh word from a leader that %s", (_, lives, verdict) => {
  const { time } = setUp({ extras: "yield" });
  const crashed = time.open();
  time.restart();
  const next = crashed.successor(false).hello();
  if (!lives) next.tick = () => {};
  time.pass(3000);
  const extra = time.open();
  expect(next.leads).toBe(true);
  time.pass(10_000);
  expect(extra.verdict).toBe(verdict);
});

test("the answer to an end tells a blocked page and one that is still ending from one that is kept", () => {
  const { time, act } = setUp();
  const [blocked, slow] = [time.open({ answersEnds: false }).block(), acceptOnly(time.open())];
  const ids = act("endRoom", false);
  time.pass(2000);
  expect(time.presence.roomEnding("room", ids).answer.reasons).toEqual({
    [blocked.id]: "blocked",
    [slow.id]: "ending",
  });
});

test("a forced end reaches a tab that is reloading, and a load that outlives its dropped socket", () => {
  const { time, act } = setUp();
  const [reloading, dropped] = [time.open().goodbye({ reload: true }).drop(), time.open().drop()];
  act("endRoom", true);
  const next = reloading.successor(true).arrive().hello();
  time.pass(10_000);
  expect(dropped.view).toMatchObject({ gone: true, ending: null });
  expect([next.verdict, dropped.hello().verdict]).toEqual(["ended/room-ended", "ended/room-ended"]);
});

test("an extra tab that a holder names does not yield until it is released", () => {
  const { time, act, hold } = setUp({ extras: "yield" });
  const [, named, other] = [time.open(), time.open(), time.open()];
  const lease = hold("agent", { tabs: [named.id] });
  hold("whole room");
  time.pass(10_000);
  expect([named.verdict, other.verdict]).toEqual(["present", "ended/yielded"]);
  act("release", "agent", lease);
  time.pass(3000);
  expect(named.verdict).toBe("ended/yielded");
});

test("a forced end still reaches a load that returns after a copy took its id", () => {
  const { time, act } = setUp();
  const original = time.open();
  time.restart();
  act("endRoom", true);
  const copy = original.successor(false).arrive().hello();
  time.pass(3000);
  original.hello();
  expect([original.verdict, copy.verdict]).toEqual(["ended/room-ended", "present"]);
});

test.each([
  ["gone", (page, time) => page.goodbye().drop() && time.pass(3000)],
  ["told to end", (_page, time) => time.pass(10_000)],
])("a committed close still shows while the tab is already %s in memory", (_, moveOn) => {
  const { time, act } = setUp();
  const page = time.open();
  const { closesAt } = act("close", page.id, true);
  const { record } = time.stored.tabs.get(page.id);
  moveOn(page, time);
  expect(time.presence.view(record, false, time.now)).toMatchObject({ gone: false, ending: null, closesAt });
});
