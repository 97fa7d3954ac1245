// A limit cannot be added without a test and a line in the manual.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as limits from "../../../packages/protocol/src/base/limits.ts";

const read = (path: string) => readFileSync(join(import.meta.dirname, "../../..", path), "utf8");
const names = [...Object.keys(limits), "helloMs", "maxTimeoutMs"];

/** In these files a limit's name starts the title of its test, or is the key of its case. */
const byTitle = [
  "e2e/system/limits/tabs",
  "e2e/system/limits/readers",
  "e2e/system/limits/refusals",
  "e2e/system/limits/buffers",
  "e2e/system/limits/large",
  "e2e/system/limits/open-files",
  "e2e/system/limits/slow-journal",
  "packages/presence/src/tabs/capacity",
  "packages/presence/src/tabs/emits",
]
  .map((file) => read(`${file}.test.ts`))
  .flatMap((text) => [...text.matchAll(/^(?:test\("| {2}"| {2})([\w, ]+): /gm)])
  .flatMap(([, listed]) => listed.split(", "));

/** These are tested with their feature, by an assertion that holds this text. */
const elsewhere = {
  maxPeers: ["packages/presence/src/rooms/peers.test.ts", "{maxPeers} of 9999"],
  maxPeersBytes: ["packages/presence/src/rooms/peers.test.ts", "maxPeersBytes)"],
  maxPeerFramesPerTurn: ["packages/presence/src/rooms/peers.test.ts", "(maxPeerFramesPerTurn)"],
  maxAgentChars: [
    "e2e/system/commands/mcp.test.ts",
    `[true, ${(limits.maxAgentChars + 1).toLocaleString("en").replace(",", "_")}`,
  ],
  maxAgentImageBytes: ["e2e/browser/commands/results.spec.ts", 'toContain("maxAgentImageBytes")'],
  maxWebhooks: ["apps/server/src/features/webhooks/routes.test.ts", 'toContain("maxWebhooks")'],
  webhookScanEvents: ["e2e/system/webhooks/delivery.test.ts", "backlog: webhookScanEvents"],
};

test("every limit has a test", () => {
  const tested = (name) =>
    byTitle.includes(name) || (name in elsewhere && read(elsewhere[name][0]).includes(elsewhere[name][1]));
  expect(names.filter((name) => !tested(name))).toEqual([]);
});

test("the manual has every limit, and no other", () => {
  const firstCells = read("docs/limits.md")
    .match(/^\| `[^|]+/gm)
    .join();
  expect(firstCells.match(/\w+/g).toSorted()).toEqual(names.toSorted());
});
