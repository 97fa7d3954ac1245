import { expect, test } from "bun:test";
import { transportOf } from "../stored/codec.ts";
import { Timeline } from "../testing/timeline.ts";

function openOverHttp(options = {}) {
  const timeline = new Timeline();
  const page = timeline.page({ workerless: false, ...options });
  Object.assign(page, { transport: "http", pongs: false }).arrive().hello();
  timeline.pass(2000);
  const last = (kind) => timeline.events.findLast((event) => event.kind === kind)?.data;
  return { timeline, page, last };
}

test.each([
  ["Chrome 156", "why: crashed, suspended"],
  ["Safari 26", "why: hung, crashed"],
])("silence over HTTP in %s is neither a hang nor a crash", (browser, because) => {
  const { timeline, page, last } = openOverHttp({ browser });
  page.beating = false;
  timeline.pass(10_000);
  expect(page.states).toEqual(["loading", "present", "unreachable"]);
  expect(last("tab-state").because).toContain(because);
});

test("the browser's word that it has outlived the page stands in for a close frame", () => {
  const { timeline, page } = openOverHttp({ tellsDestroyed: true });
  page.signal({ t: "destroyed" });
  timeline.pass(2500);
  expect(page.states).toEqual(["loading", "present", "leaving", "crashed"]);
});

test("a crash report counts only once the page is silent", () => {
  const { timeline, page } = openOverHttp();
  const report = () => timeline.do((presence, now) => presence.report({ ...page.sender, load: page.load }, "oom", now));
  report();
  timeline.pass(5000);
  expect(page.states).toEqual(["loading", "present"]);
  page.beating = false;
  report();
  timeline.pass(5000);
  expect(page.states).toEqual(["loading", "present", "crashed"]);
});

test.each([
  ["is silent", false, "tab-reloaded", ["vanished"]],
  ["still beats", true, "tab-duplicated", []],
])("a load with the storage of a page that %s", (_, beating, kind, fates) => {
  const { timeline, page, last } = openOverHttp({ browser: "Firefox 153" });
  page.beating = beating;
  const next = page.successor(false, { browser: page.browser }).arrive().hello();
  timeline.pass(4000);
  expect([last(kind).load, next.id === page.id]).toEqual([next.load, !beating]);
  expect(page.states.filter((state) => ["vanished", "crashed"].includes(state))).toEqual(fates);
});

test.each(["hello", "beat"])(
  "a %s that waited out a stall on a given-up connection does not end the grace",
  (frame) => {
    const { timeline, page } = openOverHttp();
    timeline.stall(12_000);
    page[frame]().beating = false;
    timeline.pass(9000);
    expect(page.states).toEqual(["loading", "present"]);
    timeline.pass(2000);
    expect(page.verdict).toBe("unreachable");
  },
);

test("a tab that goes on polling after a stall is back, and its silence counts again", () => {
  const { timeline, page } = openOverHttp();
  timeline.stall(12_000).pass(1500);
  page.beating = false;
  timeline.pass(4000);
  expect(page.verdict).toBe("unreachable");
});

test("going back to a WebSocket is stored, and is no event", () => {
  const { timeline, page } = openOverHttp();
  const stored = () => transportOf(timeline.stored.tabs.get(page.id).record.load);
  const before = [stored(), timeline.events.length];
  page.drop(4000).transport = "websocket";
  page.hello();
  timeline.pass(1000);
  expect([before[0], stored(), timeline.events.length]).toEqual(["http", "websocket", before[1]]);
});

test("a dialog that silences its page is unreachable, since nothing shows that the page lives", () => {
  const { timeline, page } = openOverHttp({ browser: "Safari 26" });
  page.beating = false;
  page.signal({ t: "status", status: { dialog: true } });
  timeline.pass(10_000);
  expect(page.states).toEqual(["loading", "present", "busy", "unreachable"]);
});
