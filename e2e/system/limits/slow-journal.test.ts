// The real journal and core on a simulated clock, with a database whose commits are slow.

import { expect, spyOn, test } from "bun:test";
import { Presence } from "@tabwatch/presence";
import { busyJournalBytes, lingerMs, maxJournalLagMs, maxMessageBytes } from "@tabwatch/protocol";
import { Metrics } from "../../../apps/server/src/base/metrics.ts";
import { DatabaseError, timeoutError } from "../../../apps/server/src/db/failures.ts";
import { Journal, writeTimeoutMs } from "../../../apps/server/src/engine/journal.ts";

function slowJournal(commitMs: number) {
  let now = 0;
  let write = null;
  const clock = spyOn(performance, "now").mockImplementation(() => now);
  const rowsInOwnTime = () =>
    new Promise((land, fail) => {
      const { timeoutMs } = database;
      const end = commitMs > timeoutMs ? () => fail(new DatabaseError(timeoutError(timeoutMs))) : () => land([{}]);
      write = { dueAt: now + Math.min(commitMs, timeoutMs), end };
    });
  const database = { timeoutMs: writeTimeoutMs, rowsInOwnTime };
  const sleep = spyOn(Bun, "sleep").mockResolvedValue();
  const presence = new Presence(now, Date.now());
  const hooks = { committed() {}, broken: (why) => expect.unreachable(why) };
  const journal = new Journal(database as never, presence, { fence: 1, seq: 0 }, hooks, new Metrics());
  return {
    journal,
    isBehind: () => journal.isBehind(now),
    note(events = 1, text = "") {
      for (let n = 0; n < events; n++) presence.note("journal-gap", { text }, now);
      journal.notice(now);
    },
    async pass(ms: number, everyQuarterSecond = () => {}) {
      for (const end = now + ms; now < end; now += 250) {
        everyQuarterSecond();
        if (write && now >= write.dueAt) {
          write.end();
          write = null;
        }
        await new Promise(setImmediate);
      }
    },
    [Symbol.dispose]() {
      journal.close();
      clock.mockRestore();
      sleep.mockRestore();
    },
  };
}

test("however slow commits are, no more waits than came during two of them", async () => {
  using slow = slowJournal(2000);
  await slow.pass(120_000, slow.note);
  expect(slow.journal.backlog.events).toBeLessThanOrEqual(16);
  expect(slow.isBehind()).toBe(false);
});

test("maxJournalLagMs: a journal that falls behind says so long before anything leaves memory, and catches up", async () => {
  using slow = slowJournal(2000);
  for (let batch = 0; batch < 9; batch++) slow.note(5000);
  await slow.pass(maxJournalLagMs);
  expect(slow.isBehind()).toBe(false);
  await slow.pass(1000);
  expect(slow.isBehind()).toBe(true);
  await slow.pass(lingerMs - maxJournalLagMs);
  expect([slow.isBehind(), slow.journal.backlog.events]).toEqual([false, 0]);
});

test("long messages that change nothing do not count against the journal", () => {
  using slow = slowJournal(2000);
  for (let bytes = 0; bytes < 2 * busyJournalBytes; bytes += maxMessageBytes)
    expect(slow.journal.takesBytes(maxMessageBytes, true)).toBe(true);
});

test("a large batch that times out is given longer, until it lands", async () => {
  using slow = slowJournal(12_000);
  slow.note(10, "x".repeat(maxMessageBytes));
  await slow.pass(30_000);
  expect([slow.isBehind(), slow.journal.backlog.events]).toEqual([false, 0]);
});
