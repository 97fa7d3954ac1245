import { expect, test } from "bun:test";
import { CursorExpiredError } from "@tabwatch/api";
import { settingsFor, tabwatch } from "../../support/cli.ts";
import { clientOf, crash, join } from "../../support/data-stage.ts";
import { FakePage } from "../../support/fake-page.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { Server } from "../../support/server.ts";
import { openStream } from "../../support/stream.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";

const suite = useSuite();

test("what is old goes, and what is live, pending or held stays, with the terms and the build counts", async () => {
  const url = await suite.cluster.createDatabase();
  const column = async (query: string) => (await suite.cluster.psql(url, query)).map((row) => row.join(" ")).sort();
  await using first = await Server.start(url);
  const api = clientOf(first);
  {
    using page = await FakePage.open(first, "old", { shoot: () => new Blob(["picture"]) }, { build: "1" });
    await api.runCommand("old", { name: "shoot", timeoutMs: 1000 });
    await api.broadcast({ name: "shoot", room: "old", timeoutMs: 1000 });
    expect(page.runs).toHaveLength(2);
  }
  await crash(first, await join(first, "old", undefined, { build: "1" }));
  const held = await crash(first, await join(first, "held", undefined, { build: "1" }));
  await first.api.json("PUT", "/api/rooms/held/holders/agent", { tabs: [held.id] });

  // A live tab with three loads. The first crashed, which a late goodbye can still revise.
  const crashed = await crash(first, await join(first, "live", undefined, { build: "2" }));
  const reload = (from: RawTab, before?: object[]) =>
    RawTab.join(first.url, "live", crashed.token, { ...from.identity, load: crypto.randomUUID(), build: "2", before });
  const second = await reload(crashed);
  const live = await reload(second, [{ load: second.identity.load, over: true }]);
  const waiting = { name: "later", room: "live", id: "waiting", wait: true, async: true, timeoutMs: 600_000 };
  live.send({ t: "handlers", handlers: [{ name: "later" }], started: [] });
  const [pending] = (await api.broadcast(waiting)).results;
  await until("the room to empty", async () => (await api.listRoomTabs("old")).tabs.length === 0);
  const health = () => column("select * from tabwatch.build_health");
  const [counts, builds, { term }] = [await health(), await api.listBuilds(), await api.getRoom("old")];
  await first.stop();

  await using server = await Server.start(url, { TABWATCH_RETENTION_DAYS: "0.00001" });
  await RawTab.join(server.url, "live", crashed.token, live.identity);
  await until("the sweep", async () => (await column("select 1 from tabwatch.tabs where room = 'old'")).length === 0);
  expect(await column("select tab_id from tabwatch.tabs")).toEqual([held.id, live.id].sort());
  expect(await column("select load from tabwatch.loads")).toEqual(
    [held, crashed, live].map((tab) => tab.identity.load).sort(),
  );
  expect(await column("select id from tabwatch.commands")).toEqual([pending.id]);
  expect(await column("select count(*) from tabwatch.command_blobs")).toEqual(["0"]);
  expect(await column("select key from tabwatch.broadcast_records")).toEqual([pending.id.split(":")[0]]);
  expect(await server.api.events({ room: "old" })).toEqual([]);
  expect([await health(), await clientOf(server).listBuilds()]).toEqual([counts, builds]);
  expect(await (await join(server, "old")).untilFrame("welcome")).toMatchObject({ term: term + 1 });

  const goodbye = { t: "goodbye", cause: "goodbye", ...crashed.identity };
  await server.api.json("POST", "/api/rooms/live/signals", goodbye);
  const revised = "select sum(loads), sum(crashed_confirmed) from tabwatch.build_health where build = '2'";
  expect(await column(revised)).toEqual(["3 0"]);
  expect(builds.builds[0]).toMatchObject({ build: "2", loads: 3, crashedConfirmed: 1 });
  expect((await clientOf(server).listBuilds()).builds[1]).toMatchObject({ build: "2", loads: 3, crashedConfirmed: 0 });
});

test("a cursor that fell behind is told where to go on, and no other is", async () => {
  const first = suite.server;
  const psql = (query: string) => suite.cluster.psql(first.databaseUrl, query);
  const tabs = await Promise.all([1, 2, 3].map(() => join(first, "old")));
  for (const tab of tabs) for (let n = 1; n <= 400; n++) tab.send({ t: "emit", n, name: "tick" });
  await until("the events", () => tabs.every(({ frames }) => frames.some(({ t, n }) => t === "emitted" && n === 400)));
  const old = await first.api.events();
  const [behind, floor] = old.slice(-2).map(({ seq }) => `${seq}`);
  // `seq` jumps here, and no event lies in the jump.
  await first.restart();
  const young = await crash(first, await join(first, "young"));
  await clientOf(first).runCommand("young", { name: "ping", timeoutMs: 1 });
  await first.stop();
  await psql(`update tabwatch.events set at = at - interval '31 days' where seq <= ${floor}`);
  await psql(`update tabwatch.events set at = at + interval '9 years' where seq = ${old[1].seq}`);
  await psql(`update tabwatch.events set at = at - interval '29 days' where seq > ${floor}`);
  const kept = (await psql(`select seq from tabwatch.events where seq > ${floor} order by seq`)).flat().map(Number);

  await using server = await Server.start(first.databaseUrl, { TABWATCH_RETENTION_DAYS: "30" });
  const api = clientOf(server);
  await until(
    "the sweep",
    async () => (await psql(`select 1 from tabwatch.events where seq <= ${floor}`)).length === 0,
  );
  const error = { code: "cursor-expired", message: expect.stringContaining("Retention"), cursor: floor };
  for (const [query, headers] of [
    [`after=${behind}`, {}],
    [`after=${behind}`, { accept: "text/event-stream" }],
    [`after=${floor}`, { accept: "text/event-stream", "last-event-id": behind }],
  ] as const) {
    const response = await server.api.request("GET", `/api/events?${query}`, undefined, headers);
    expect([response.status, await response.json()]).toEqual([410, { error }]);
  }
  const thrown = await api
    .feed({ after: behind })
    .next()
    .catch((error) => error);
  expect([thrown instanceof CursorExpiredError, thrown.cursor]).toEqual([true, floor]);
  expect(await tabwatch(settingsFor(server), ["events", "--after", behind])).toMatchObject({
    code: 2,
    err: expect.stringContaining(`use --after ${floor}`),
  });

  for (const after of [floor, undefined]) {
    expect((await api.listEvents({ after, limit: kept.length })).events.map(({ seq }) => seq)).toEqual(kept);
  }
  await using stream = await openStream(server.api);
  expect((await stream.untilEvent({})).seq).toBe(kept[0]);
  expect((await api.listCrashes()).crashes).toMatchObject([{ tab: young.id }]);
  expect(await psql("select room from tabwatch.commands")).toEqual([["young"]]);
});
