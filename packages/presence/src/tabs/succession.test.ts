import { expect, test } from "bun:test";
import { Timeline } from "../testing/timeline.ts";

test("a reload keeps the id and the lead", () => {
  const time = new Timeline();
  const first = time.open();
  time.open();
  const second = first.reload();
  time.pass(20_000);
  expect(second.view).toMatchObject({ id: first.id, loads: 2, leader: true });
  expect(second.states.slice(2)).toEqual(["reloading", "present"]);
  expect(time.room.term).toBe(1);
});

test("what the old load says late never touches the new one", () => {
  const time = new Timeline();
  const first = time.open();
  const second = first.successor(true).arrive().hello();
  first.goodbye().arrive().beat().hello();
  time.pass(20_000);
  expect(second.states.slice(2)).toEqual(["reloading", "present"]);
  expect(first.closes.at(-1)).toBe(4409);
  expect(time.stored.tabs.size).toBe(1);
});

test("a crash is journaled before the reload that follows it, even if the reload is seen first", () => {
  const time = new Timeline();
  const first = time.open();
  const other = time.open();
  first.cut();
  const second = first.successor(false).arrive().hello();
  time.pass(400);
  first.drop();
  time.pass(1000);
  expect(second.states.slice(2)).toEqual(["leaving", "crashed", "present"]);
  expect([second.id, time.room.leader]).toEqual([first.id, other.id]);
});

test("a discarded tab that is shown again has its verdict revised", () => {
  const time = new Timeline();
  const first = time.open({ status: { visibility: "hidden" } }).drop();
  time.pass(60_000);
  const second = first.successor(false, { discarded: true }).arrive().hello();
  expect(second.view).toMatchObject({ id: first.id, state: "present" });
  expect(time.stored.loads.get(first.load).fate).toMatchObject({ state: "vanished", cause: "discarded" });
});

test.each([
  ["a visible tab", () => {}],
  ["a frozen tab", (page) => page.change({ visibility: "hidden", frozen: true }).cut()],
  ["a hung tab", (page) => page.block()],
  ["a tab that is cut off", (page) => page.drop(1006)],
])("a copy of %s gets a new id, and the original keeps its own", (_, prepare) => {
  const time = new Timeline();
  const original = time.open();
  prepare(original);
  const copy = original.successor(false).arrive().hello();
  time.pass(1000);
  expect(copy.id).not.toBe(original.id);
  expect(copy.view).toMatchObject({ state: "present", loads: 1 });
  expect(original.view).toMatchObject({ load: original.load, loads: 1 });
  expect(time.eventsOf("tab-duplicated")).toMatchObject([{ tab: copy.id, data: { of: original.id } }]);
});

test("a copy that arrives in the middle of a reload does not take the id", () => {
  const time = new Timeline();
  const first = time.open().goodbye({ reload: true }).drop();
  const copy = first.successor(false).arrive().hello();
  time.pass(800);
  const second = first.successor(true).arrive().hello();
  time.pass(1500);
  expect(second.view).toMatchObject({ id: first.id, leader: true, load: second.load });
  expect(copy.view).toMatchObject({ state: "present", loads: 1 });
});

test.each([0, 1500])("a page back from the cache inherits at the goodbye of the one it replaces, %d ms on", (ms) => {
  const time = new Timeline();
  const left = time.open();
  const back = left.successor(false, { returning: true }).arrive().hello();
  time.pass(ms);
  left.goodbye({ cause: "cached" });
  expect(back.view).toMatchObject({ id: left.id, load: back.load, state: "present", leader: true });
});

test("a copy that is back from the cache does not take the id in the middle of a reload", () => {
  const time = new Timeline();
  const first = time.open().goodbye({ reload: true }).drop();
  first.successor(false).successor(true, { returning: true }).arrive().hello();
  const second = first.successor(true).arrive().hello();
  expect(second.view).toMatchObject({ id: first.id, load: second.load, loads: 2 });
});

test.each([
  ["the secret", { secret: "another" }],
  ["the same user", { grant: { user: "other" } }],
])("a known id without %s gets a new id, however the tab stands", (_, difference) => {
  const time = new Timeline();
  const owner = time.open();
  const stranger = owner.successor(true, difference).arrive().hello();
  expect(stranger.id).not.toBe(owner.id);
  expect(owner.view).toMatchObject({ state: "present", load: owner.load, leader: true });
});

test("a signal without the secret does nothing", () => {
  const time = new Timeline();
  const owner = time.open();
  time.page({ id: owner.id, load: owner.load }).goodbye();
  expect(owner.verdict).toBe("present");
});

const asBob = (page) => ({ ...page.grant, user: "bob" });

test.each([
  [
    "a revoked token stopped the SDK",
    "Its token expired or was revoked",
    (page, time) => {
      time.do((presence, now) => presence.revoke({ room: "room", by: "token", subject: "a", stamp: now }, now));
      page.goodbye({ cause: "disconnected" });
    },
  ],
  [
    "its token expired while it had no socket",
    "Its token expired or was revoked",
    (page, time) => {
      time.do((presence, now) =>
        presence.renew(page.socket, { ...page.grant, expiresStamp: now + time.wallOffset + 500 }, now),
      );
      page.drop(1006);
      time.pass(1000);
      page.goodbye({ cause: "disconnected" });
    },
  ],
  [
    "its next load is another user's",
    "The page connected as another user",
    (page) => {
      const next = page.goodbye({ cause: "disconnected" }).drop().successor(true);
      Object.assign(next, { grant: null }).arrive();
      Object.assign(next, { grant: asBob(page) }).hello();
    },
  ],
  [
    "it renewed as another user",
    "The page connected as another user",
    (page, time) => time.do((presence, now) => presence.renew(page.socket, asBob(page), now)),
  ],
  ["the app disconnected", "The app disconnected", (page) => page.goodbye({ cause: "disconnected" })],
])("a closed tab says that %s", (_, because, happen) => {
  const time = new Timeline();
  const page = time.open({ grant: { user: "ann", tokenId: "a" } });
  happen(page, time);
  time.pass(3000);
  expect(page.view).toMatchObject({ state: "closed", because: `${because}, and nothing followed.` });
});

function revokedTab() {
  const time = new Timeline();
  const first = time.open({ grant: { tokenId: "old" } });
  time.do((presence, now) => presence.revoke({ room: "room", by: "token", subject: "old", stamp: 0 }, now));
  const grant = { ...first.grant, tokenId: "new" };
  return { time, first: Object.assign(first, { grant }), second: first.successor(false).hello() };
}

test("a page that dies as its token ends is followed by its next load", () => {
  const { time, first, second } = revokedTab();
  time.pass(3000);
  expect(second.view).toMatchObject({ id: first.id, loads: 2, state: "present" });
});

test("a page that is back with a new token keeps its id from a copy", () => {
  const { time, first, second } = revokedTab();
  time.pass(1500);
  first.hello();
  time.pass(3000);
  expect([first.view.loads, first.verdict, second.id]).toEqual([1, "present", `spare-${second.load}`]);
});
