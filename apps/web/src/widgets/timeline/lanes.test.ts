import { expect, test } from "bun:test";
import { timelineOf } from "./lanes.ts";

const iso = (second) => new Date(second * 1000).toISOString();
const event = (second, tab, kind, data = {}, state = null) => ({ at: iso(second), room: "r", tab, kind, state, data });
const turns = (second, tab, from, state, load = "1") => event(second, tab, "tab-state", { from, load }, state);
const lead = (second, from, to) => event(second, to ?? from, "leader-changed", { from, to });
const now = (id, state, since, beat, more) => ({ id, state, since: iso(since), lastBeatAt: iso(beat), ...more });

const draw = (events, more) => timelineOf({ events, complete: true, tabs: [], spanMs: Infinity, maxLanes: 9, ...more });

const during = ({ from, to }) => `${from / 1000}-${to / 1000}`;
const told = ({ lanes }) =>
  Object.fromEntries(
    lanes.map(({ tab, states, ends, leads, marks }) => [
      tab,
      [
        ...states.map((span) => `${span.state} ${during(span)}`),
        ...ends.map(({ state, at }) => `${state} at ${at / 1000}`),
        ...leads.map((span) => `leads ${during(span)}`),
        ...marks.map(({ text, at }) => `${text} at ${at / 1000}`),
      ].join(", "),
    ]),
  );

test("a lane has its tab's states, loads, lead and commands", () => {
  const timeline = draw(
    [
      turns(10, "a", null, "present"),
      lead(10, null, "a"),
      turns(12, "b", null, "present"),
      event(13, "a", "command-started", { id: "c", name: "save" }),
      event(14, "a", "command-settled", { id: "c", name: "save", outcome: "answered" }),
      event(15, "b", "tab-reloaded", { loads: 2 }),
      turns(20, "a", "present", "hung"),
      lead(21, "a", "b"),
      event(22, "a", "command-settled", { id: "d", name: "save", outcome: "refused" }),
      turns(25, "a", "hung", "vanished"),
    ],
    { tabs: [now("b", "present", 12, 30, { leader: true })] },
  );
  expect(told(timeline)).toEqual({
    a: "present 10-20, hung 20-25, vanished at 25, leads 10-21, save: answered at 13, save: refused at 22",
    b: "present 12-30, leads 21-30, load 2 at 15",
  });
  expect(timeline).toMatchObject({ from: 10_000, to: 30_000, cut: null, omitted: 0 });
});

test("a window that is cut says so, and starts with what held before it", () => {
  const events = [event(10, null, "hold-taken"), turns(14, "a", "present", "hung"), lead(15, "a", "b")];
  const tabs = [
    now("b", "present", 2, 20),
    now("quiet", "suspended", 1, 3),
    now("old", "closed", 4, 4, { gone: true }),
  ];
  const timeline = draw(events, { complete: false, tabs });
  expect(timeline.cut).toBe("events");
  expect(told(timeline)).toEqual({
    a: "present 10-14, hung 14-20, leads 10-15",
    b: "present 10-20, leads 15-20",
    quiet: "suspended 10-20",
  });

  const shorter = draw(events, { complete: false, tabs, spanMs: 4000 });
  expect(shorter).toMatchObject({ from: 16_000, cut: "span" });
  expect(told(shorter).a).toBe("hung 16-20");
});

test("a leader from before the window leads all through it", () => {
  const tabs = [now("a", "present", 2, 20, { leader: true })];
  expect(told(draw([event(10, "a", "app-event")], { tabs })).a).toBe("present 10-20, leads 10-20");
});

test("a tab that is given up keeps its state, and one that returns leaves a gap", () => {
  const timeline = draw([
    turns(1, "a", null, "unreachable"),
    event(61, "a", "tab-gone", { load: "1" }, "unreachable"),
    turns(70, "a", "unreachable", "present"),
    event(70, "a", "verdict-revised", { from: "unreachable", load: "1" }, "present"),
    turns(80, "a", "present", "closed"),
  ]);
  expect(told(timeline).a).toBe("unreachable 1-61, present 70-80, unreachable at 61, closed at 80");
});

test("a revised end stays where it happened", () => {
  const death = [turns(1, "a", null, "present"), turns(5, "a", "present", "vanished")];
  const report = [turns(9, "a", "vanished", "crashed"), event(9, "a", "verdict-revised", { load: "1" }, "crashed")];
  expect(told(draw([...death, ...report])).a).toBe("present 1-5, crashed at 5");

  const reloaded = [...death, turns(6, "a", "vanished", "present", "2")];
  const lateGoodbye = event(9, "a", "verdict-revised", { load: "1", from: "vanished", to: "closed" });
  expect(told(draw([...reloaded, lateGoodbye])).a).toBe("present 1-5, present 6-9, closed at 5");
});

test("of too many tabs, the leader and those in trouble are drawn, and the rest counted", () => {
  const events = [..."abcde"].map((tab, index) => turns(index, tab, null, tab === "b" ? "hung" : "present"));
  const timeline = draw([...events, lead(6, null, "a")], { maxLanes: 3 });
  expect([Object.keys(told(timeline)), timeline.omitted]).toEqual([["a", "b", "e"], 2]);
  expect(Object.keys(told(draw([...events, lead(6, null, "a")], { maxLanes: 1 })))).toEqual(["a"]);
});

test("no events make no timeline", () => expect(draw([])).toBeNull());
