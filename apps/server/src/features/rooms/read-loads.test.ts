import { expect, test } from "bun:test";
import { until, useServer } from "../../testing/index.ts";

const server = useServer();

/** The tab's next load. `over` says that the last one recorded its goodbye. */
async function follow(tab, user, over, hello) {
  const { load, ...identity } = tab.identity;
  const next = await server.join(tab.room, { user }, { ...identity, before: [{ load, over }], ...hello });
  await server.api.untilTab(tab.room, tab.id, { load: next.identity.load, state: "present" });
  return next;
}

async function crashAndReload(room, user, hello = { navigation: "reload" }) {
  const first = await server.join(room, { user }, { url: "https://shop.test/cart", navigation: "navigate" });
  first.send({ t: "census", sample: { heapBytes: 9e8 } });
  first.send({ t: "error", error: { message: "out of paper" } });
  await until("the error", async () => (await server.client.getTab(room, first.id)).errors.length);
  await server.crash(first);
  return [first, await follow(first, user, false, { url: "https://shop.test/cart", ...hello })];
}

const inspect = (tab) => server.client.getTabLoad(tab.room, tab.id, tab.identity.load);
const evidence = { errors: [{ message: "out of paper" }], samples: [{ heapBytes: 9e8 }] };

test("a search shows that a tab crashed lately, though it has come back", async () => {
  const [, back] = await crashAndReload("searched", "grace");
  const calm = await server.join("searched:too", { user: "grace" });
  const { tabs } = await server.client.listTabs({ search: "grace" });
  expect(tabs.map(({ id, state, recentCrashes }) => [id, state, recentCrashes])).toEqual([
    [back.id, "present", 1],
    [calm.id, "present", undefined],
  ]);
});

test("each load keeps its URL, its beginning, its end and its evidence", async () => {
  const [first, second] = await crashAndReload("kept", "ada");
  second.send({ t: "error", error: { message: "second" } });
  await until("the error", async () => (await inspect(second)).errors.length);
  const third = await follow(second, "ada", true, { url: "https://shop.test/pay", navigation: "navigate" });
  await follow(third, "ada", true, {});

  const { loads } = await server.client.listTabLoads("kept", first.id);
  expect(loads).toMatchObject([
    { number: 4, current: true, navigation: null, state: "present", endedAt: null },
    { number: 3, navigation: "navigate", url: "https://shop.test/pay", state: null, followedBy: null },
    { number: 2, navigation: "reload", state: null, followedBy: "navigate", endedAt: expect.any(String) },
    { number: 1, current: false, state: "crashed", because: expect.stringContaining("browser") },
  ]);
  expect(await inspect(first)).toMatchObject(evidence);
  expect(await inspect(second)).toMatchObject({ errors: [{ message: "second" }], samples: [] });
  const events = await server.api.events({ room: "kept", kind: "tab-reloaded" });
  expect(events.map(({ data }) => [data.navigation, data.url])).toEqual([
    ["reload", "https://shop.test/cart"],
    ["navigate", "https://shop.test/pay"],
    [null, null],
  ]);

  const { next } = await server.client.listTabLoads("kept", first.id, { limit: 3 });
  expect(await server.client.listTabLoads("kept", first.id, { after: next })).toEqual({
    loads: [loads[3]],
    next: null,
  });
  expect(await server.sql("select sum(loads) from tabwatch.build_health where room = 'kept'")).toEqual([["4"]]);
});

test("a late goodbye changes the verdict and its sentence, and keeps the evidence", async () => {
  const [first] = await crashAndReload("revised", "bo", { navigation: "navigate" });
  await server.api.request("POST", "/api/rooms/revised/signals", { t: "goodbye", cause: "goodbye", ...first.identity });
  expect(await inspect(first)).toMatchObject({
    ...evidence,
    state: "closed",
    because: "Its goodbye arrived late.",
    // Firefox says "navigate" for the reload of a crashed page.
    followedBy: null,
  });
});

test("a crash that the last release stored has its errors from the journal, and erasure removes it", async () => {
  const [first] = await crashAndReload("older", "cy");
  await server.sql("update tabwatch.loads set details = null where room = 'older'");
  expect(await inspect(first)).toMatchObject({ ...evidence, state: "crashed", number: null });
  await server.sql("delete from tabwatch.events where room = 'older'");
  expect((await inspect(first)).errors).toBeNull();

  await server.client.eraseUser("cy");
  await expect(inspect(first)).rejects.toMatchObject({ status: 404 });
  await expect(server.client.listTabLoads("older", first.id)).rejects.toMatchObject({ status: 404 });
  await expect(server.client.getTabLoad("older", first.id, "nonsense")).rejects.toMatchObject({ status: 404 });
});
