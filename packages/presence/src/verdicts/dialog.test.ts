import { expect, test } from "bun:test";
import { readyMs, unreachableGoneMs } from "@tabwatch/protocol";
import { Timeline } from "../testing/timeline.ts";

const openDialog = (page) => page.change({ dialog: true }).block();

test("a dialog is busy, is no hang, and keeps the lead for 30 s", () => {
  const timeline = new Timeline();
  const [page, other] = [timeline.open(), timeline.open()];
  timeline.do((presence, now) => presence.setPolicy("room", { expect: { tabs: 2, graceMs: 1000 } }, now));
  openDialog(page);
  timeline.pass(29_000);
  other.send({ t: "claim", n: 1 });
  expect([page.verdict, page.leads, timeline.eventsOf("room-missing").length]).toEqual(["busy/dialog", true, 0]);
  expect(page.view.because).toBe("A dialog is waiting for an answer.");

  timeline.pass(3000);
  expect([page.verdict, other.leads, timeline.eventsOf("room-missing").length]).toEqual(["busy/dialog", true, 1]);
  expect(timeline.eventsOf("leader-changed").at(-1).data.reason).toBe("dialog");

  // The beat that says so still counts the time of the dialog.
  page.change({ dialog: false }).unblock();
  expect(page.states).toEqual(["loading", "present", "busy", "present"]);
  expect(timeline.stored.loads.get(page.load).hung).toBe(false);
  expect(timeline.eventsOf("room-recovered")).toHaveLength(1);
});

test("a hang that follows a dialog is a hang, counted from the answer", () => {
  const timeline = new Timeline();
  const page = openDialog(timeline.open());
  timeline.pass(6000);
  page.change({ dialog: false });
  timeline.pass(2500);
  expect(page.verdict).toBe("present");
  timeline.pass(1000);
  expect(page.verdict).toBe("hung");
});

test.each(["visible", "hidden"])("a %s page whose beats stop with its main thread is no hang either", (visibility) => {
  const timeline = new Timeline();
  const page = timeline.open({ status: { visibility } });
  page.beating = false;
  page.signal({ t: "status", status: { rev: 1, dialog: true } });
  timeline.pass(20_000);
  page.signal({ t: "status", status: { rev: 2, dialog: false } });
  timeline.pass(500);
  expect(page.states).toEqual(["loading", "present", "busy", "present"]);
});

test.each([true, false])("a drop with a dialog open, or as it closes, is no crash and no hang (open: %p)", (dialog) => {
  const timeline = new Timeline();
  const page = openDialog(timeline.open());
  timeline.pass(6000);
  page.change({ dialog }).drop();
  timeline.pass(3000);
  expect(page.verdict).toBe("vanished/unobserved");
});

test("a tab in a dialog is not given the lead", () => {
  const timeline = new Timeline();
  const [leader, asking, free] = [timeline.open(), timeline.open(), timeline.open()];
  asking.change({ dialog: true });
  leader.goodbye().drop();
  timeline.pass(3000);
  expect(timeline.room.leader).toBe(free.id);
});

test("a dialog outlasts a restart, and one that is answered meanwhile does not", () => {
  const timeline = new Timeline();
  const pages = [openDialog(timeline.open()), openDialog(timeline.open())];
  timeline.pass(5000).restart();
  pages[1].change({ dialog: false }).unblock();
  for (const page of pages) page.hello();
  expect(pages.map((page) => page.verdict)).toEqual(["busy/dialog", "present"]);
});

test("work that opens a dialog is no revision of a verdict", () => {
  const timeline = new Timeline();
  const page = timeline.open({ activity: { label: "export", at: 0 } });
  openDialog(page);
  expect(timeline.events.at(-1)).toMatchObject({ kind: "tab-state", state: "busy", data: { cause: "dialog" } });
  expect(timeline.eventsOf("verdict-revised")).toEqual([]);
});

test("a restart does not recover a room whose tab is still stuck in its dialog", () => {
  const timeline = new Timeline();
  const page = timeline.open();
  timeline.do((presence, now) => presence.setPolicy("room", { expect: { tabs: 1, graceMs: 1000 } }, now));
  openDialog(page);
  timeline.pass(35_000).restart().pass(500);
  page.hello();
  timeline.pass(5000);
  expect([timeline.eventsOf("room-missing").length, timeline.eventsOf("room-recovered").length]).toEqual([1, 0]);
});

test("a page that asks while it boots has its time to get ready from the answer", () => {
  const timeline = new Timeline();
  const page = openDialog(timeline.open({ status: { ready: false } }));
  timeline.pass(readyMs + 5000);
  page.change({ dialog: false }).unblock();
  timeline.pass(readyMs - 1000);
  expect([page.verdict, timeline.stored.loads.get(page.load).neverReady]).toEqual(["loading", false]);
  timeline.pass(2000);
  expect(page.verdict).toBe("unresponsive");
});

test("a page that asks before its first beat and is never heard again does not end as busy", () => {
  const timeline = new Timeline();
  const page = timeline.page().arrive();
  page.signal({ t: "status", status: { rev: 1, dialog: true } });
  timeline.pass(readyMs + unreachableGoneMs + 1000);
  expect(page.view).toMatchObject({ state: "unreachable", gone: true });
  page
    .signal({ t: "status", status: { rev: 2, dialog: false } })
    .change({ dialog: false })
    .change({});
  expect(page.view).toMatchObject({ state: "present", gone: false });
});
