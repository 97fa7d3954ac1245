import { expect, test } from "bun:test";
import { marksOf, statesOf } from "./lane.ts";
import { outagesOf } from "./outages.ts";

const event = (second, kind, data = {}, state = null) => ({ at: second * 1000, kind, state, data });
const turns = (second, from, state, more) => event(second, "tab-state", { from, load: "1", ...more }, state);
const outage = (from, to, exact = true) => ({ from: from * 1000, to: to * 1000, exact });
const verdict = { state: "present", because: "", gone: false, sinceStamp: 5000 };

function told(verdicts, outages = [], more = {}) {
  const source = { createdAt: 1000, keptSince: 0, verdict, verdicts, awaited: false, cut: false, ...more };
  const { spans, ends } = statesOf(source, outages);
  return [
    ...spans.map(
      ({ state, from, to, startRemoved }) => `${state} ${startRemoved ? "<" : ""}${from / 1000}-${to / 1000}`,
    ),
    ...ends.map(({ state, at }) => `${state} at ${at / 1000}`),
  ]
    .join(", ")
    .replace("Infinity", "");
}

const arrives = turns(1, null, "present");

test("a tab that is given up keeps its state, and one that returns leaves a gap", () => {
  const verdicts = [
    turns(1, null, "unreachable"),
    event(61, "tab-gone", { load: "1" }, "unreachable"),
    turns(70, "unreachable", "present"),
    event(70, "verdict-revised", { from: "unreachable", load: "1" }, "present"),
    turns(80, "present", "closed"),
  ];
  expect(told(verdicts)).toBe("unreachable 1-61, present 70-80, unreachable at 61, closed at 80");
});

test("a revised end stays where it happened", () => {
  const death = [arrives, turns(5, "present", "vanished")];
  const report = [turns(9, "vanished", "crashed"), event(9, "verdict-revised", { load: "1" }, "crashed")];
  expect(told([...death, ...report])).toBe("present 1-5, crashed at 5");

  const lateGoodbye = event(9, "verdict-revised", { load: "1", from: "vanished", to: "closed" });
  const reloaded = [...death, turns(6, "vanished", "present", { load: "2" }), lateGoodbye];
  expect(told(reloaded)).toBe("present 1-5, present 6-, closed at 5");
});

test("what retention removed, or was too much to read, is unknown", () => {
  const hangs = [turns(20, "present", "hung")];
  expect(told(hangs, [], { keptSince: 8000 })).toBe("unknown 1-8, present <8-20, hung 20-");
  expect(told(hangs, [], { cut: true })).toBe("unknown 1-20, hung 20-");
  expect(told([], [], { keptSince: 8000 })).toBe("unknown 1-5, present 5-");
});

test("an outage is unknown, and one that is not exact hides no trouble", () => {
  const verdicts = [arrives, turns(20, "present", "hung")];
  expect(told(verdicts, [outage(5, 8), outage(30, Infinity)])).toBe(
    "present 1-5, unknown 5-8, present 8-20, hung 20-30, unknown 30-",
  );
  expect(told(verdicts, [outage(10, 30, false)])).toBe("present 1-10, unknown 10-20, hung 20-");
});

test("a tab that was not heard after an outage is unknown until its next verdict", () => {
  const outages = [outage(10, 12), outage(100, 105), outage(108, 110)];
  const before = "present 1-10, unknown 10-12, present 12-100";
  expect(told([arrives], outages, { awaited: true })).toBe(`${before}, unknown 100-`);
  const lost = turns(120, "present", "unreachable", { cause: "not-returned" });
  expect(told([arrives, lost], outages)).toBe(`${before}, unknown 100-120, unreachable 120-`);
});

test("a command is marked once, with its outcome", () => {
  const marks = marksOf([
    event(1, "command-started", { id: "c", name: "save" }),
    event(2, "tab-reloaded", { loads: "2", navigation: "navigate" }),
    event(3, "command-settled", { id: "c", name: "save", outcome: "answered" }),
    event(4, "command-settled", { id: "d", name: "save", outcome: "refused" }),
  ]);
  expect(marks.map(({ at, text }) => `${at} ${text}`)).toEqual([
    "1000 save: answered",
    "2000 load 2 (a navigation)",
    "4000 save: refused",
  ]);
});

test("outages come from the lease's record, and from the journal where that has none", () => {
  const absences = [
    [20_000, 30_000, 2000],
    [40_000, 45_000, 5000],
  ];
  const away = { absences, servedUntil: 60_000 };
  const changes = [outage(2, 9), outage(35, 45)];
  const past = [outage(2, 9, false), outage(20, 30, false), outage(40, 45)];
  expect(outagesOf(away, changes, 61_000)).toEqual(past);
  expect(outagesOf(away, changes, 70_000)).toEqual([...past, outage(60, Infinity)]);
  expect(outagesOf(away, [...changes, outage(50, 69)], 70_000)).toEqual([...past, outage(60, 69)]);
});
