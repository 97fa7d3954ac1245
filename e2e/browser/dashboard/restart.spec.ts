import { returnMs } from "@tabwatch/protocol";
import { openAgent } from "../../support/agent.ts";
import { settingsFor, tabwatch } from "../../support/cli.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { badge, crashRaw, enter, expect, joinRaw, region, row, test } from "./stage.ts";

test("no screen shows a tab as live until it returns to a new server", async ({ server, page }) => {
  const { api } = server;
  const [returning, closed] = [await joinRaw(server, "a"), await joinRaw(server, "a")];
  await enter(page, api, "/rooms/a");
  await expect(badge(row(page, closed.id), "present")).toBeVisible();
  await server.stop("SIGKILL");
  await server.restart();
  await RawTab.join(server.url, "a", await api.token("a"), returning.identity);

  await using agent = await openAgent("http", api);
  const printed = async (...args) => (await tabwatch(settingsFor(server), args)).out;
  const counts = { counts: { present: 2 }, awaitingReturn: { present: 1 } };
  await Promise.all([
    expect(api.tab("a", closed.id)).resolves.toMatchObject({ state: "present", awaitingReturn: true }),
    expect(api.room("a")).resolves.toMatchObject(counts),
    expect(api.json("GET", "/api/overview")).resolves.toMatchObject(counts),
    expect(api.json("GET", "/api/tab-counts?prefix=b")).resolves.toEqual({ counts: {} }),
    expect(agent.call("list_tabs")).resolves.toMatchObject({
      tabs: expect.arrayContaining([expect.objectContaining({ id: closed.id, awaitingReturn: true })]),
    }),
    expect(printed("tabs", "a")).resolves.toMatch(new RegExp(`${closed.id}.*\\sawaiting\\s`)),
    expect(printed("status")).resolves.toContain("1 present, 1 awaiting"),
    expect(badge(row(page, closed.id), "awaiting")).toBeVisible(),
    expect(badge(page, "1 awaiting")).toBeVisible(),
  ]);
  await expect(badge(row(page, returning.id), "present")).toBeVisible();
  await expect(region(page, "Live tabs")).not.toContainText("awaiting", { timeout: 2 * returnMs });
});

test("an error and the heap's history outlast a killed server and a stopped one", async ({ server }) => {
  const { api } = server;
  let tab = await joinRaw(server, "a");
  const heaps = [100, 101, 102, 103, 104, 105, 106, 107];
  async function sampleAndRestart(some, signal) {
    for (const heapBytes of some) tab.send({ t: "census", sample: { heapBytes } });
    // A claim is answered once all before it is committed.
    tab.send({ t: "claim", n: 1 });
    await tab.untilFrame("claimed");
    await server.stop(signal);
    await server.restart();
    tab = await RawTab.join(server.url, "a", await api.token("a"), tab.identity);
  }
  tab.send({ t: "error", error: { message: "boom" } });
  await sampleAndRestart(heaps.slice(0, 6), "SIGKILL");
  await sampleAndRestart(heaps.slice(6), "SIGTERM");

  await crashRaw(server, "a", tab);
  const { data } = await api.untilEvent("a", { state: "crashed" });
  expect(data.errors).toMatchObject([{ message: "boom" }]);
  expect(data.census.map(({ heapBytes }) => heapBytes)).toEqual(heaps.slice(2));
});
