// What, besides its socket's close, shows whether a Chromium page crashed.
import { describe, expect, test } from "bun:test";
import { Timeline } from "../testing/timeline.ts";

const fateOf = (page) => {
  const { state, cause } = page.timeline.stored.loads.get(page.load).fate;
  return `${state}/${cause}`;
};

describe("a page that is dropped while hung", () => {
  test.each([
    ["is at its limit", [93, 94], "crashed/probable"],
    ["was about to reach its limit", [28, 55, 82], "crashed/probable"],
    ["is high and steady", [80, 80], "vanished/while-hung"],
    ["has grown and is far from its limit", [1, 45], "vanished/while-hung"],
    ["has been freed", [95, 20], "vanished/while-hung"],
    ["is mostly buffers", [150, 150], "vanished/while-hung"],
  ])("whose heap %s", (_, heaps, fate) => {
    const time = new Timeline();
    const page = time.open();
    for (const percent of heaps) {
      time.pass(5000);
      page.send({ t: "census", sample: { heapBytes: percent * 44e6, heapLimitBytes: 44e8 } });
    }
    page.block().timeline.pass(3000);
    page.drop().timeline.pass(2000);
    expect(fateOf(page)).toBe(fate);
    expect(page.view.because.includes("memory")).toBe(fate === "crashed/probable");
  });

  test.each([
    ["reloaded at once", 100, { reloadMs: 50 }, "crashed/probable"],
    ["reloaded after it has left memory", 120_000, { reloadMs: 50 }, "crashed/probable"],
    ["ended by its reload", 100, { reloadMs: 3000 }, "vanished/while-hung"],
    ["reopened", 5000, {}, "vanished/while-hung"],
    ["discarded", 5000, { reloadMs: 50, discarded: true }, "vanished/discarded"],
  ])("and is %s", (_, afterMs, arrival, fate) => {
    const time = new Timeline();
    const page = time.open().block().drop();
    time.pass(afterMs);
    const next = page.successor(false, arrival).arrive().hello();
    time.pass(2000);
    expect([fateOf(page), next.id, next.verdict]).toEqual([fate, page.id, "present"]);
  });

  test("by its own reload is no crash, however late the next load's hello comes", () => {
    const time = new Timeline();
    const page = time.open().block().drop();
    time.pass(5000);
    page.successor(false, { reloadMs: 600 }).hello();
    expect(fateOf(page)).toBe("vanished/while-hung");
  });

  test.each([
    ["Safari 26", 1001],
    ["Chrome 156", 1000],
  ])("by %s with %d is no crash on either sign", (browser, code) => {
    const time = new Timeline();
    const page = time.open({ browser }).send({ t: "census", sample: { heapBytes: 95, heapLimitBytes: 100 } });
    page.block().drop(code).timeline.pass(3000);
    page.successor(false, { reloadMs: 50 }).arrive().hello();
    expect(fateOf(page)).toBe("vanished/while-hung");
  });
});

describe("a page whose browser would tell of its destruction", () => {
  test("has crashed if the browser does, before or after the close", () => {
    const time = new Timeline();
    const [early, late] = [time.open({ tellsDestroyed: true }), time.open({ tellsDestroyed: true })];
    early.signal({ t: "destroyed" }).drop();
    late.drop().timeline.pass(5000);
    expect([early.verdict, late.verdict]).toEqual(["crashed/probable", "vanished/unobserved"]);
    expect(late.signal({ t: "destroyed" }).verdict).toBe("crashed/probable");
  });

  test("has not if the browser was terminated, or only echoed a proxy's close", () => {
    const time = new Timeline();
    const page = time.open({ tellsDestroyed: true }).drop();
    time.pass(5000);
    expect([page.verdict, page.view.because]).toEqual(["vanished/unobserved", expect.stringContaining("terminated")]);
  });
});
