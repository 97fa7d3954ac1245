import { expect, test } from "bun:test";
import { Timeline } from "../testing/timeline.ts";

function openSafari(options = {}) {
  const timeline = new Timeline();
  const page = timeline.open({ browser: "Safari 26", workerless: false, ...options });
  timeline.pass(2000);
  return { timeline, page };
}

/** Nothing leaves the page while it hangs, and then perhaps a beat from its start, before the one that confirms it. */
function hang(page, ms, oldBeat) {
  page.beating = false;
  page.timeline.pass(ms);
  if (oldBeat) page.beat();
  page.beat({ lagMs: ms });
  page.mend();
}

test.each([
  ["visible", true, ["hung"]],
  ["visible", false, ["hung"]],
  ["hidden", true, ["suspended", "hung"]],
])("a %s page's hang counts once, with the length that it confirms (old beat: %p)", (visibility, oldBeat, states) => {
  const { timeline, page } = openSafari({ status: { visibility } });
  hang(page, 20_000, oldBeat);
  expect(page.states).toEqual(["loading", "present", ...states, "present"]);
  expect(timeline.events.findLast(({ state }) => state === "hung").data).toMatchObject({
    cause: null,
    because: "The main thread has not answered for 20 s.",
  });
  expect(timeline.stored.loads.get(page.load).hung).toBe(true);
});

test("a hidden page that was only suspended is no hang", () => {
  const { timeline, page } = openSafari({ status: { visibility: "hidden" } });
  page.beating = false;
  timeline.pass(20_000);
  page.mend();
  timeline.pass(100);
  expect(page.states).toEqual(["loading", "present", "suspended", "present"]);
  expect(timeline.stored.loads.get(page.load).hung).toBe(false);
});

test("a socket that ends with no close frame is no crash by itself", () => {
  const { timeline, page } = openSafari();
  page.drop(1006);
  timeline.pass(10_000);
  expect(page.states).toEqual(["loading", "present", "unreachable"]);
});

test.each([
  ["at once", 500, { state: "crashed", cause: "probable" }],
  ["later", 20_000, { state: "vanished", cause: "unobserved" }],
])("a page that is reloaded %s after its process died keeps its tab", (_, afterMs, fate) => {
  const { timeline, page } = openSafari();
  page.drop(1006);
  timeline.pass(afterMs);
  const next = page.successor(false, { browser: page.browser }).arrive().hello();
  timeline.pass(4000);
  expect([next.id, next.verdict]).toEqual([page.id, "present"]);
  expect(timeline.stored.loads.get(page.load).fate).toMatchObject(fate);
});

test("a page that was silent before its socket ended is not called crashed", () => {
  const { timeline, page } = openSafari();
  page.beating = false;
  timeline.pass(20_000);
  page.drop(1006).successor(false, { browser: page.browser }).arrive().hello();
  timeline.pass(4000);
  expect(timeline.stored.loads.get(page.load).fate).toMatchObject({ state: "vanished" });
});

test.each([
  ["beats again", "visible", (page) => page.beat()],
  ["is hidden, and may be suspended", "hidden", () => {}],
])("a copy does not take the id of a page that lost its socket and %s", (_, visibility, act) => {
  const { timeline, page } = openSafari({ status: { visibility } });
  const copy = page.drop(1006).successor(false, { browser: page.browser }).arrive().hello();
  timeline.pass(2500);
  act(page);
  timeline.pass(2000);
  expect(copy.id).not.toBe(page.id);
  expect(timeline.stored.loads.get(page.load).fate).toBeNull();
});

test("a suspended page that wakes as it is shown is no hang", () => {
  const { timeline, page } = openSafari({ status: { visibility: "hidden" } });
  page.beating = false;
  timeline.pass(20_000);
  page.change({ visibility: "visible" });
  expect(page.states).toEqual(["loading", "present", "suspended", "present"]);
});
