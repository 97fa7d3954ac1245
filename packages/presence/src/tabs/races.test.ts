// Orders of events that the simulator found, each cut down to a timeline.
import { expect, test } from "bun:test";
import { Timeline } from "../testing/timeline.ts";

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

const revoke = (time) =>
  time.do((presence, now) => presence.revoke({ room: "room", by: "token", subject: "old", stamp: now }, now));

test("revoking the token of a page that has just crashed does not make that a clean end", () => {
  const time = new Timeline();
  const page = time.open({ grant: { tokenId: "old" } }).drop();
  revoke(time);
  time.pass(3000);
  expect(page.verdict).toBe("crashed/probable");
});

test("a reload with a new token is not ended by the token of the load before it", () => {
  const time = new Timeline();
  const page = time.open({ grant: { tokenId: "old" } });
  revoke(time);
  time.pass(15_000);
  const next = page.successor(true, { grant: { ...page.grant, tokenId: "new" } }).arrive();
  time.pass(5000);
  next.hello();
  expect(next.states).toEqual(["loading", "present", "leaving", "closed", "present"]);
});

test.each([
  ["a restart", (time) => time.restart()],
  ["a dropped socket", (_, original) => original.drop()],
])("a stall does not use up the time that a copy waits after %s", (_, interrupt) => {
  const time = new Timeline();
  const original = time.open();
  const { id } = original;
  interrupt(time, original);
  original.successor(false).arrive().hello();
  time.now += 5000;
  time.do((presence, now) => presence.stalled(5000, now));
  time.pass(500);
  expect(original.hello().id).toBe(id);
});

test("beacons that cross during a boot leave the newer one standing", () => {
  const page = new Timeline().page().arrive();
  page.signal({ t: "status", status: { rev: 2, frozen: true } });
  page.signal({ t: "status", status: { rev: 1, frozen: false } });
  expect(page.verdict).toBe("suspended");
});

test("a leader keeps the lead while it is the server that refuses it a socket", () => {
  const time = new Timeline();
  const [leader, follower] = [time.open(), time.open()];
  time.restart();
  follower.hello();
  leader.beating = true;
  time.do((presence, now) => presence.setPaused(true, now));
  time.pass(15_000).do((presence, now) => presence.setPaused(false, now));
  time.pass(5000);
  expect([leader.hello().leads, time.room.term]).toEqual([true, 1]);
});

/** A copy that has been given an id of its own, and still speaks under the original's. */
function unwelcomedCopy(time, original) {
  const copy = original.successor(false).arrive().hello();
  time.pass(1000);
  const ownId = copy.id;
  Object.assign(copy, { id: original.id, socket: null, beating: false });
  return { copy, ownId };
}

test("a copy whose welcome was lost keeps its own id, though the original has closed since", () => {
  const time = new Timeline();
  const original = time.open();
  const { copy, ownId } = unwelcomedCopy(time, original);
  original.goodbye().drop();
  time.pass(2500);
  expect([copy.arrive().hello().id, original.verdict]).toEqual([ownId, "closed/goodbye"]);
});

test("a copy that hangs before it reads its welcome is hung under its own id", () => {
  const time = new Timeline();
  const { copy, ownId } = unwelcomedCopy(time, time.open());
  copy.block().beating = true;
  time.pass(4500);
  expect(time.stored.tabs.get(ownId).record.verdict).toMatchObject({ state: "hung", cause: null });
});

function reportedCrash(time, options) {
  const page = time.open(options).drop(1006);
  time.do((presence, now) => presence.report(page.sender, "oom", now));
  return page;
}

test("a reported crash stands when the page's token then ends", () => {
  const time = new Timeline();
  const page = reportedCrash(time, { grant: { expiresStamp: time.now + time.wallOffset + 1000 } });
  time.pass(20_000);
  expect(page.verdict).toBe("crashed/oom");
});

test("the next load after a reported crash need not wait", () => {
  const page = reportedCrash(new Timeline());
  expect(page.successor(false).arrive().hello().view).toMatchObject({ id: page.id, state: "present" });
});

test("a copy that is frozen while it waits for its id is suspended, not hung", () => {
  const time = new Timeline();
  const copy = time.open().cut().successor(false).arrive().hello();
  copy.signal({ t: "status", status: { rev: 1, visibility: "hidden", frozen: true } });
  time.pass(1000);
  expect(copy.verdict).toBe("suspended");
});

test("one beat by fetch after an outage does not end the time that a tab has to get its socket back", () => {
  const time = new Timeline();
  const page = time.open();
  time.restart();
  page.beat({ down: true });
  time.pass(5000);
  expect(page.hello().states).toEqual(["loading", "present"]);
});

test("a gone tab that returns just after a restart has that time too", () => {
  const time = new Timeline();
  const page = time.open().cut();
  time.pass(70_000).restart();
  page.beat({ down: true });
  time.pass(5000);
  expect(page.verdict).toBe("present");
});

test("a hidden page that was hung does not turn suspended when its beats stop", () => {
  const time = new Timeline();
  const page = time.open({ status: { visibility: "hidden" } }).block();
  time.pass(4000);
  page.beating = false;
  time.pass(6000);
  expect(page.verdict).toBe("hung");
});

test("a load that waited for its id is asked for a beat, since its hello is old", () => {
  const time = new Timeline();
  const copy = time
    .open()
    .cut()
    .successor(false, { status: { visibility: "hidden" } });
  copy.arrive().hello().activity = { label: "export", at: time.now };
  time.pass(1500);
  expect(copy.verdict).toBe("busy");
});

test("a command that waited for a leader starts before a later one that named its tab", () => {
  const time = new Timeline();
  const page = time.page().arrive();
  const order = { name: "export", timeoutMs: 10_000, wait: false, caller: { id: "k" }, fingerprint: "" };
  time.do((presence, now) => presence.submit("room", "first", order, now));
  time.do((presence, now) => presence.submit("room", "second", { ...order, tab: page.id }, now));
  page.hello();
  page.send({ t: "handlers", handlers: [{ name: "export" }], started: [] });
  for (const id of ["second", "first", "second"]) page.send({ t: "accept", id });
  expect(page.frames.filter(({ t }) => t === "go").map(({ id }) => id)).toEqual(["first", "second"]);
});
