// Orders of events that the simulator found, each cut down to a timeline.
import { expect, test } from "bun:test";
import { Timeline } from "./testing/timeline.ts";

test("a page that is hidden during its boot is still loading until its worker speaks", () => {
  const time = new Timeline();
  const page = time.page().arrive();
  page.rev = 1;
  page.signal({ t: "status", status: { rev: 1, ready: true, visibility: "hidden" } });
  time.pass(30_000);
  expect(page.view).toMatchObject({ state: "loading", visibility: "hidden" });
  expect(page.hello().verdict).toBe("present");
});

test("a page that was frozen as its hang ended is not hung when it resumes", () => {
  const time = new Timeline();
  const page = time.open().block();
  time.pass(4000);
  page.signal({ t: "status", status: { rev: 1, frozen: true } }).beating = false;
  time.pass(5000);
  page.signal({ t: "status", status: { rev: 2, frozen: false } });
  expect(page.states).toEqual(["loading", "present", "hung", "suspended", "present"]);
});

test("a copy made on waking leaves the id to a tab that was given up for gone", () => {
  const time = new Timeline();
  const original = time.open().cut();
  const { id } = original;
  time.pass(70_000);
  const copy = original.successor(false).arrive().hello();
  time.pass(1500);
  original.hello();
  time.pass(1000);
  expect([original.id, original.verdict, copy.verdict]).toEqual([id, "present", "present"]);
  expect(copy.id).not.toBe(id);
});
