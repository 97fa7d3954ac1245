import { expect, test } from "bun:test";
import { keptEmitGaps } from "@tabwatch/protocol";
import { Timeline } from "../testing/timeline.ts";

/** Gives the answer: "ok", or the error. */
function emit(page, n) {
  const answer = page.send({ t: "emit", n, name: "saved", data: n }).frames.findLast(({ t }) => t === "emitted");
  expect(answer.n).toBe(n);
  return answer.error ?? "ok";
}
const stored = (time) => time.eventsOf("app-event").map(({ data }) => data.data);

test("events that come out of order, or are numbered from 0, are each stored once, across a restart", () => {
  const time = new Timeline();
  const page = time.open();
  const answers = [1, 6, 3, 3].map((n) => emit(page, n));
  time.restart();
  page.hello();
  answers.push(...[0, 5, 2, 4, 0, 1, 2, 3, 4, 5, 6].map((n) => emit(page, n)));
  expect([stored(time), new Set(answers)]).toEqual([[1, 6, 3, 0, 5, 2, 4], new Set(["ok"])]);
});

test("a refused event is stored when it is sent again, and a stored one is never refused", () => {
  const time = new Timeline();
  const page = time.open({ grant: { can: ["lead"] } });
  const allow = (can) => time.do((presence, now) => presence.renew(page.socket, { ...page.grant, can }, now));
  expect(emit(page, 1)).toContain("lacks");
  allow(["emit"]);
  expect([emit(page, 2), emit(page, 1), stored(time)]).toEqual(["ok", "ok", [2, 1]]);
  allow(["lead"]);
  expect(emit(page, 2)).toBe("ok");
});

test("a database that has gone back takes the events that it lacks", () => {
  const time = new Timeline();
  const page = time.open();
  emit(page, 1);
  const backup = structuredClone({ stored: time.stored, events: time.events });
  emit(page, 2);
  Object.assign(time, backup).restart();
  expect([emit(page.hello(), 3), emit(page, 2), stored(time)]).toEqual(["ok", "ok", [1, 3, 2]]);
});

test("a past load that returns as a tab of its own keeps its gaps", () => {
  const time = new Timeline();
  const first = time.open();
  emit(first, 2);
  time.restart();
  first.successor(false).arrive().hello().timeline.pass(3000);
  expect([emit(first.hello(), 1), emit(first, 2), stored(time)]).toEqual(["ok", "ok", [2, 1]]);
});

test("keptEmitGaps: an event from before the gaps that are kept is neither acknowledged nor stored twice", () => {
  const time = new Timeline();
  const page = time.open();
  for (let n = 1; n <= keptEmitGaps + 2; n++) emit(page, 2 * n);
  const unknown = expect.stringContaining("keptEmitGaps");
  expect([1, 2, 3, 5].map((n) => emit(page, n))).toEqual([unknown, unknown, unknown, "ok"]);
  expect(stored(time).slice(keptEmitGaps + 2)).toEqual([5]);
});

test("a record with no gaps in it has stored all events up to its count", () => {
  const time = new Timeline();
  const page = time.open();
  for (const n of [1, 2]) emit(page, n);
  delete time.stored.tabs.get(page.id).record.load.skipped;
  time.restart();
  expect([emit(page.hello(), 2), emit(page, 3), stored(time)]).toEqual(["ok", "ok", [1, 2, 3]]);
});
