import { expect, test } from "bun:test";
import { keptCloses } from "@tabwatch/protocol";
import { closesOf } from "../stored/codec.ts";
import { Timeline } from "../testing/timeline.ts";

function setUp(options) {
  const time = new Timeline();
  const page = time.open(options);
  function act(method, ...args) {
    time.recall(page.id);
    return time.do((presence, now) => presence[method]("room", page.id, ...args, now));
  }
  function fateOf(id) {
    const { outcome, reason, code } = act("readClose", id);
    return code ?? (reason ? `${outcome}/${reason}` : outcome);
  }
  return { time, page, act, fateOf, close: (id, force = false) => act("closeAs", id, force) };
}

/** Blocks the page, so that it acts on no order to end. Gives the way to undo that. */
function hang(page) {
  const hear = page.hear.bind(page);
  page.block().hear = (effect) => effect.frame?.t === "end" || hear(effect);
  return () => Object.assign(page, { hear }).unblock();
}

test("each close keeps its own outcome through a restart, and a repeat changes nothing", () => {
  const { time, page, act, close, fateOf } = setUp({ objection: "unsaved" });
  close("kept");
  time.pass(9000);
  close("undone");
  act("cancelCloseUpTo", "undone");
  expect([close("kept").outcome, close("undone").outcome, page.view.closing]).toEqual(["declined", "restored", null]);
  expect(close("kept", true)).toMatchObject({ code: "conflict" });

  close("forced", true);
  time.restart();
  page.hello();
  expect([fateOf("forced"), page.view.closing]).toEqual(["pending", { id: "forced", force: true }]);
  time.pass(100_000).restart();
  expect(["kept", "undone", "forced", "lost"].map(fateOf)).toEqual([
    "declined/unsaved",
    "restored",
    "ended",
    "not-found",
  ]);
  expect(close("forced", true).outcome).toBe("ended");
});

test.each(["before", "after"])("an Undo that arrives %s the next close leaves that one, unforced", (when) => {
  const { time, page, act, close, fateOf } = setUp({ objection: "unsaved" });
  close("first", true);
  if (when === "before") act("cancelCloseUpTo", "first");
  close("next");
  expect(act("cancelCloseUpTo", "first")).toBeNull();
  expect(page.view.closing).toEqual({ id: "next", force: false });
  time.pass(9000);
  expect([fateOf("first"), fateOf("next"), page.verdict]).toEqual(["restored", "declined/unsaved", "present"]);
});

test("an Undo also takes back the closes before its own, and one of an unknown close takes back none", () => {
  const { time, page, act, close, fateOf } = setUp();
  close("first");
  close("second");
  expect([act("cancelCloseUpTo", "other").code, fateOf("second")]).toEqual(["not-found", "pending"]);
  act("cancelCloseUpTo", "second");
  time.pass(20_000);
  expect([fateOf("first"), fateOf("second"), page.verdict]).toEqual(["restored", "restored", "present"]);
});

test("a forced close of a hung tab is ending until the tab answers, and is past restoring", () => {
  const { time, page, act, close, fateOf } = setUp();
  const recover = hang(page);
  close("forced", true);
  time.pass(20_000);
  expect([act("cancelCloseUpTo", "forced").code, fateOf("forced")]).toEqual(["conflict", "ending/hung"]);
  recover().goodbye({ cause: "ended" });
  expect(fateOf("forced")).toBe("ended");
});

test("a close does not take the credit for a tab that crashed, or one that was reloaded in place of ending", () => {
  const crashing = setUp();
  crashing.close("late");
  crashing.page.drop();
  crashing.time.pass(7000);
  expect(crashing.fateOf("late")).toBe("gone/crashed");

  const { time, page, close, fateOf } = setUp();
  const recover = hang(page);
  close("missed", true);
  time.pass(9000);
  recover().reload();
  time.pass(2000);
  expect(fateOf("missed")).toBe("declined/load");
});

test("closes with no id are one close, and a tab forgets only settled closes", () => {
  const { act, close, fateOf } = setUp();
  const { id } = act("close", false);
  expect(act("close", true)).toMatchObject({ id, force: true });
  act("cancelClose");
  for (let count = 0; count < keptCloses; count++) close(`${count}`);
  expect([close("more").code, fateOf(id), fateOf("0")]).toEqual(["conflict", "not-found", "pending"]);
});

test("a close that the last release stored is pending", () => {
  const record = { closing: { force: true }, verdict: { sinceStamp: 1 } };
  expect(closesOf(record)).toMatchObject([{ force: true, outcome: "pending" }]);
});
