import { expect, test } from "bun:test";
import { messageBurst } from "@tabwatch/protocol";
import { Timeline } from "../testing/timeline.ts";

/** Beats 400 times a second by signal, as the route takes them. */
function flood(timeline, page, ms, lagOf) {
  for (const end = timeline.now + ms; timeline.now < end; timeline.pass(25)) {
    for (let sent = 0; sent < 10; sent++) {
      const beat = { t: "beat", seq: ++page.seq, lagMs: lagOf(page.seq) };
      timeline.do((presence, now) => {
        presence.charge(page.sender, { requests: 1 }, now);
        presence.signal(page.sender, beat, now);
      });
    }
  }
}

function exhausted() {
  const timeline = new Timeline();
  const page = timeline.open();
  timeline.do((presence, now) => presence.charge(page.sender, { requests: messageBurst }, now));
  return { timeline, page };
}

test("a tab that flaps over its rate is written about once a second", () => {
  const { timeline, page } = exhausted();
  flood(timeline, page, 60_000, (seq) => (seq % 2) * 5000);
  expect(timeline.eventsOf("tab-state").length).toBeLessThan(3 * 60);
});

test("a tab that never stops flooding keeps the lead, and its verdict follows what it says", () => {
  const { timeline, page } = exhausted();
  flood(timeline, page, 60_000, () => 0);
  expect([timeline.eventsOf("tab-state").at(-1).state, page.leads]).toEqual(["present", true]);
  expect(timeline.eventsOf("leader-changed")).toHaveLength(1);
  flood(timeline, page, 1100, () => 5000);
  expect(page.verdict).toStartWith("hung");
  flood(timeline, page, 1100, () => 0);
  expect(page.verdict).toBe("present");
});
