import { expect, test } from "bun:test";
import { Timeline } from "../testing/timeline.ts";

const bob = { user: "bob" };
const bobsStatus = { url: "https://app.test/bob", labels: { who: "bob" } };

function alicesTab() {
  const timeline = new Timeline();
  const alice = timeline.open({ grant: { user: "alice", tokenId: "hers" } });
  const stored = () =>
    JSON.stringify([timeline.events, timeline.stored.tabs.get(alice.id), [...timeline.stored.loads]]);
  return { timeline, alice, stored };
}

/** The beacon of a page whose token function has not answered. */
function announce(page) {
  const { grant } = page;
  page.grant = null;
  return Object.assign(page.arrive(), { grant });
}

test.each([0, 5000, 60_000])("a load with no token leaves nothing under the user who left %d ms before", (ms) => {
  const { timeline, alice, stored } = alicesTab();
  alice.goodbye().drop();
  timeline.pass(ms);
  const next = announce(alice.successor(true, { status: bobsStatus, grant: bob }));
  next.signal({ t: "status", status: { ...bobsStatus, rev: 1 } }).beat();
  timeline.pass(1000);
  expect(stored()).not.toContain("bob");
  expect(stored()).not.toContain(next.load);

  next.hello();
  expect(next.view).toMatchObject({ user: "bob", url: bobsStatus.url, loads: 1 });
  expect(alice.view).toMatchObject({ state: "closed", url: null, loads: 1 });
  expect(alice.states.filter((state) => state === "closed")).toHaveLength(1);
});

test("a reload whose token is slow is a reload, and keeps the lead", () => {
  const { timeline, alice } = alicesTab();
  timeline.open();
  const next = announce(alice.goodbye().drop().successor(true));
  timeline.pass(8000);
  expect(alice.view.because).toBe("A new load has arrived and has not yet shown its token.");
  next.hello();
  expect(alice.states).toEqual(["loading", "present", "leaving", "reloading", "present"]);
  expect(next.view).toMatchObject({ loads: 2, leader: true });
});

test("a token that never comes costs the lead, and then closes the tab", () => {
  const { timeline, alice } = alicesTab();
  const other = timeline.open();
  announce(alice.goodbye().drop().successor(true));
  timeline.pass(11_000);
  expect([alice.verdict, other.leads]).toEqual(["reloading", true]);
  timeline.pass(110_000);
  expect(alice.verdict).toBe("closed/goodbye");
});

test.each([true, false])("a load that leaves with no token is not waited for (its beacons in order: %p)", (inOrder) => {
  const { timeline, alice } = alicesTab();
  const next = alice.goodbye().drop().successor(true);
  if (inOrder) announce(next).goodbye({ cause: "disconnected" });
  else announce(next.goodbye({ cause: "disconnected" }));
  timeline.pass(2100);
  expect(alice.verdict).toBe("closed/goodbye");
});

test("a second reload before the token is in is still a reload", () => {
  const { timeline, alice } = alicesTab();
  const second = announce(alice.goodbye().drop().successor(true));
  timeline.pass(5000);
  second.goodbye();
  timeline.pass(500);
  const third = announce(second.successor(true));
  timeline.pass(5000);
  third.hello();
  expect(alice.states).not.toContain("closed");
  expect(third.id).toBe(alice.id);
});

test("its storage stands in for a lost goodbye, and a page from the cache may come before one", () => {
  const { timeline, alice } = alicesTab();
  const other = timeline.open();
  announce(alice.drop().successor(true));
  announce(other.successor(false, { returning: true }));
  other.goodbye().drop();
  timeline.pass(5000);
  expect([alice.verdict, other.verdict]).toEqual(["reloading", "reloading"]);
});

test("a next load that runs before the last one's pagehide is waited for, and an old copy is not", () => {
  const { timeline, alice } = alicesTab();
  const other = timeline.open();
  announce(other.successor(false));
  timeline.pass(5000);
  const next = announce(alice.successor(false));
  for (const page of [alice, other]) page.goodbye().drop();
  timeline.pass(5000);
  expect([alice.verdict, other.verdict]).toEqual(["reloading", "closed/goodbye"]);
  expect(next.hello().view).toMatchObject({ id: alice.id, state: "present", loads: 2 });
});

test("a copy does not take the place of a load that waits for its token", () => {
  const { timeline, alice } = alicesTab();
  const copy = alice.successor(false);
  const next = announce(alice.goodbye().drop().successor(true));
  copy.hello();
  timeline.pass(5000);
  next.hello();
  expect([next.id, copy.id]).toEqual([alice.id, `spare-${copy.load}`]);
});

test("once a page has shown another user's token, its beacons store nothing under the first", () => {
  const { timeline, alice, stored } = alicesTab();
  timeline.do((presence, now) => presence.renew(alice.socket, { ...alice.grant, ...bob }, now));
  alice.signal({ t: "status", status: { ...bobsStatus, rev: 1 } }).change(bobsStatus);
  timeline.pass(3000);
  expect(stored()).not.toContain("bob");
});

test.each([
  ["unreachable and gone", 1006, 70_000],
  ["taken for crashed", 1001, 3000],
  ["dropped just now", 1001, 0],
])("a tab that is %s when its token is revoked does not return by fetch", (_, code, ms) => {
  const { timeline, alice } = alicesTab();
  alice.drop(code);
  timeline.pass(ms);
  timeline.do((presence, now) => presence.revoke({ room: "room", by: "token", subject: "hers", stamp: 0 }, now));
  const before = alice.states.length;
  alice.beat({ down: true });
  timeline.pass(2100);
  expect(alice.states.slice(before)).toEqual(["closed"]);
});

test("a tab that beats by fetch alone says that it has no socket", () => {
  const timeline = new Timeline();
  const page = timeline.page().arrive().change({});
  expect(page.view).toMatchObject({ state: "present", leader: false });
  expect(page.view.because).toContain("no socket, so it cannot lead or take commands");
  expect(page.hello().view.because).toBe("Beating, ready, and its main thread answers.");
});
