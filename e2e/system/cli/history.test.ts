import { expect, test } from "bun:test";
import { createClient } from "@tabwatch/api";
import { createActionRunner } from "../../../apps/cli/src/top/action-runner.ts";
import { inTerminal, settingsFor, tabwatch } from "../../support/cli.ts";
import { FakePage } from "../../support/fake-page.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";

const suite = useSuite();
const message = `No tab ${crypto.randomUUID()}`;
const fail = () => Promise.reject(new RangeError(message));

test("history lists a tab's newest commands, and a page's error is never changed", async () => {
  const { server } = suite;
  using page = await FakePage.open(server, "past", { echo: (args) => args, fail });
  for (const [id, name, args] of [
    ["a", "echo"],
    ["b", "echo", "x".repeat(9000)],
    ["c", "echo", [1]],
    ["d", "fail"],
  ]) {
    await server.api.json("POST", "/api/rooms/past/commands", { id, name, args });
  }
  const { out, err } = await tabwatch(settingsFor(server), ["history", "past", page.id.slice(0, 8), "--last", "3"]);
  expect(
    out
      .trim()
      .split("\n")
      .map((line) => line.split("\t").slice(1)),
  ).toEqual([
    ["d", "fail", "failed", `RangeError: ${message}`],
    ["c", "echo", "answered", "[1]"],
    ["b", "echo", "answered", "Too large to list. See: tabwatch command past b"],
  ]);
  expect(err).toContain("older commands");
  expect(await inTerminal(settingsFor(server), ["broadcast", "fail", "--room", "past"], 200)).toContain(message);
});

test("top shows an error that comes after the outcome was unknown", async () => {
  const late = Promise.withResolvers();
  using page = await FakePage.open(suite.server, "late", { slow: () => late.promise.then(fail) });
  const api = createClient({ url: suite.server.url, key: ADMIN_KEY });
  const sent = [];
  const stop = new AbortController();
  using _ = { [Symbol.dispose]: () => stop.abort() };
  const runner = createActionRunner(api, (message) => sent.push(message), stop.signal);
  runner.begin({ kind: "run", room: "late", tab: page.id, name: "slow" });
  await api.cancelCommand("late", (await until("its start", () => page.runs[0])).id);
  await until("unknown", () => sent.at(-1).standing?.status === "unknown");
  late.resolve();
  await until("the late result", () => sent.at(-1).standing.output === `RangeError: ${message}`);
});
