import { expect, test } from "bun:test";
import { Presence } from "@tabwatch/presence";
import { maxBufferedBytes, maxBufferedEvents, maxQueuedEmits } from "@tabwatch/protocol";
import { hashLoader } from "../../../apps/server/src/base/batch-loader.ts";
import { Metrics } from "../../../apps/server/src/base/metrics.ts";
import { Database } from "../../../apps/server/src/db/database.ts";
import { Journal } from "../../../apps/server/src/engine/journal.ts";
import { createRequests } from "../../../packages/client/src/page/requests.ts";

async function overflow(events: number, text: string) {
  using frozen = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const database = new Database(`postgres://nobody@127.0.0.1:${frozen.port}/none`, { connections: 1, timeoutMs: 1000 });
  const presence = new Presence(0, Date.now());
  const breaks = [];
  const journal = new Journal(
    database,
    presence,
    { fence: 1, seq: 0 },
    { committed() {}, broken: (why) => breaks.push(why) },
    new Metrics(),
  );
  for (let n = 0; n < events && breaks.length === 0; n++) {
    presence.note("journal-gap", { text }, 0);
    journal.notice(0);
  }
  journal.close();
  await database.close();
  return breaks;
}

test("maxBufferedEvents, maxBufferedBytes: a writer whose database takes nothing gives up", async () => {
  expect(await overflow(1.1 * maxBufferedEvents, "")).toEqual([expect.stringContaining("maxBufferedEvents")]);
  expect(await overflow(30_000, "x".repeat(maxBufferedBytes / 20_000))).toEqual([
    expect.stringContaining("maxBufferedBytes"),
  ]);
}, 30_000);

test("maxQueuedEmits: a page's next event is refused", async () => {
  const requests = createRequests(() => {});
  for (let n = 0; n < maxQueuedEmits; n++) void requests.ask({ t: "emit" });
  await expect(requests.ask({ t: "emit" })).rejects.toThrow("the limit maxQueuedEmits");
});

test("keys that come during a query share the next one, and a failure does not last", async () => {
  const queries = [];
  const find = hashLoader(async (hashes) => {
    queries.push(hashes.length);
    await Bun.sleep(0);
    if (hashes.includes("fails")) throw new Error("away");
    return hashes.filter((hash) => hash === "7").map((hash) => ({ hash }));
  });
  await expect(find("fails")).rejects.toThrow("away");
  const first = find("first");
  while (queries.length < 2) await null;
  const found = await Promise.all([first, ...Array.from({ length: 1000 }, (_, n) => find(`${n}`))]);
  expect([found.filter(Boolean), queries]).toEqual([[{ hash: "7" }], [1, 1, 1000]]);
});
