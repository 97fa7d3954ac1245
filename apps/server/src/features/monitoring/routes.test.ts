import { expect, test } from "bun:test";
import * as limits from "@tabwatch/protocol/constants";
import { newIdentity, RawTab, useServer } from "../../testing/index.ts";

const server = useServer();
const newKey = (api, request = {}) => api.json("POST", "/api/keys", { role: "observer", ...request });

test("a scrape needs a key with no prefix", async () => {
  const { api } = server;
  const keys = [null, "wrong", (await newKey(api, { prefix: "a" })).key, (await newKey(api)).key];
  const answers = await Promise.all(keys.map((key) => api.as(key).request("GET", "/metrics")));
  expect(answers.map(({ status }) => status)).toEqual([401, 401, 403, 200]);
});

async function refusals({ api }) {
  const text = await (await api.request("GET", "/metrics")).text();
  const series = text.matchAll(/^tabwatch_refusals_total\{limit="(\w+)"\} (\d+)$/gm);
  return Object.fromEntries(Array.from(series, ([, limit, count]) => [limit, Number(count)]));
}

test("a refusal is counted under its limit, whether a schema, the gateway or the core refuses", async () => {
  await using small = await server.startAnother({ TABWATCH_MAX_TABS: "1" });
  const { api } = small;
  const tab = await small.join("full");
  const many = (count) => ({ ...Array(count + 1).fill(1) });

  await api.request("GET", `/api/tabs?limit=${limits.maxPageSize + 1}`);
  tab.send({ t: "census", sample: { gauges: many(limits.maxGauges) } });
  await tab.untilFrame("problem");
  const late = await RawTab.open(small.url, "full");
  late.hello(tab.token, newIdentity());
  await late.untilClosed();
  const hold = (name) => api.request("PUT", `/api/rooms/held/holders/${name}`, {});
  await Promise.all(Object.keys(many(limits.maxHolders)).map(hold));
  expect(await refusals(small)).toEqual({ maxPageSize: 1, maxGauges: 1, maxTabs: 1, maxHolders: 1 });
});

test("a full queue is counted for a command, and for each tab of a broadcast", async () => {
  await using own = await server.startAnother();
  const tab = await own.join("queue");
  tab.send({ t: "handlers", handlers: [{ name: "work" }], started: [] });
  const request = { name: "work", wait: true, async: true, timeoutMs: 600_000 };
  const send = () => own.api.request("POST", "/api/rooms/queue/commands", request);
  await Promise.all(Array.from({ length: limits.maxPendingCommands + 1 }, send));
  await own.api.json("POST", "/api/broadcasts", { ...request, room: "queue" });
  expect(await refusals(own)).toEqual({ maxPendingCommands: 2 });
});

test("an error that only quotes a refusal's words is not counted as one", async () => {
  const response = await server.api.request("POST", "/api/keys", { role: "admin", "over the limit maxTabs (1)": 1 });
  expect(await response.text()).toContain("over the limit maxTabs (1)");
  expect(await refusals(server)).toEqual({});
});
