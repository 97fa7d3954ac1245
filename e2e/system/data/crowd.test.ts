// Every count, list and timeline of a seeded crowd, against SQL that shares nothing with the server's.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { pages } from "@tabwatch/api";
import { tabStates } from "@tabwatch/protocol";
import { filterOf } from "@tabwatch/view-model";
import { useServer } from "../../../apps/server/src/testing/index.ts";
import { rooms } from "../../support/crowd/cast.ts";
import { seedCrowd } from "../../support/crowd/index.ts";

const server = useServer();
const { client } = server;
let crowd: Awaited<ReturnType<typeof seedCrowd>>;
beforeAll(async () => {
  crowd = await seedCrowd(server);
});
afterAll(() => crowd[Symbol.dispose]());

const column = async (statement) => (await server.sql(statement)).map(([value]) => value);
const tally = async (statement) => Object.fromEntries((await server.sql(statement)).map(([key, n]) => [key, +n]));
const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
const iso = (time) => `to_char(${time} at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;
const hoursAgo = (hours) => new Date(Date.now() - hours * 3_600_000).toISOString();
const [since, until] = [hoursAgo(12), hoursAgo(1)];
const during = (time) => `${time} >= '${since}' and ${time} < '${until}'`;

/** The rows of all pages. */
async function listed(method, field, query = {}, limit = 23) {
  const all = await Array.fromAsync(pages((after) => client[method]({ ...query, after, limit })));
  return all.flatMap((page) => page[field]);
}
const tabIds = async (filter) => (await listed("listTabs", "tabs", filter)).map(({ id }) => id);

const tabs = `(select room, tab_id, state, gone, leader, user_id, record -> 'load' ->> 'build' as build,
  record -> 'load' ->> 'url' as url, record -> 'load' -> 'labels' as labels,
  to_timestamp((record -> 'verdict' ->> 'sinceStamp')::numeric / 1000) as began from tabwatch.tab_records) tabs`;

test("the crowd has every fate", async () => {
  expect(await tally(`select state || ' ' || gone, count(*) from ${tabs} group by 1`)).toEqual({
    "present false": 48,
    "hung false": 6,
    "suspended false": 6,
    "unreachable false": 6,
    "unreachable true": 23,
    "closed true": 114,
    "crashed true": 38,
    "vanished true": 54,
    "ended true": 23,
  });
});

test.each([
  [{}, "not gone"],
  [{ state: "any" }, "true"],
  [{ gone: true }, "gone"],
  [{ state: "any", gone: false }, "not gone"],
  [{ state: "unreachable" }, "state = 'unreachable'"],
  [{ state: "unreachable", gone: false }, "state = 'unreachable' and not gone"],
  [{ state: "crashed", gone: true }, "state = 'crashed'"],
  [{ state: "any", user: " ADA@example.com " }, "user_id = 'ada@example.com'"],
  [{ state: "any", user: "émile" }, "user_id = 'Émile'"],
  [{ user: "grace@example.com" }, "user_id = 'Grace@Example.com' and not gone"],
  [{ state: "any", build: "k42" }, "build = 'k42'"],
  [{ state: "any", prefix: "shop:eu" }, "room = 'shop:eu:cart'"],
  [{ state: "any", room: "lounge", label: "plan=pro" }, "room = 'lounge' and labels ->> 'plan' = 'pro'"],
  [{ state: "any", search: "ORDERS/42" }, "url like '%/orders/42'"],
  [{ state: "any", since, until }, during("began")],
])("the tabs of %j, their counts, and the list that each count opens", async (filter, where) => {
  const from = `from ${tabs} where ${where}`;
  const order = filter.state === "any" ? "gone, room, tab_id" : "room, tab_id";
  const wanted = await server.sql(`select tab_id, state ${from} order by ${order}`);
  expect(wanted.length).toBeGreaterThan(0);
  expect(await tabIds(filter)).toEqual(wanted.map(([id]) => id));

  const { counts } = await client.countTabs(filter);
  expect(counts).toEqual(await tally(`select state, count(*) ${from} group by 1`));
  const gone = filter.gone ?? (filter.state ? undefined : false);
  for (const state of Object.keys(counts))
    expect((await tabIds({ ...filter, state, gone })).sort()).toEqual(
      wanted
        .filter((row) => row[1] === state)
        .map(([id]) => id)
        .sort(),
    );
});

test("a gone tab is found by its whole id and by its short one, and no gone state passes for open", async () => {
  for (const id of await column(`select min(tab_id) from ${tabs} where gone group by state`)) {
    for (const search of [id, id.slice(0, 8).toUpperCase()])
      expect((await client.listTabs({ state: "any", search })).tabs).toMatchObject([{ id, gone: true }]);
  }
  expect(await tabIds({ state: "crashed", gone: false })).toEqual([]);
});

test("a key with a prefix counts and lists only its own rooms", async () => {
  const own = await server.clientWith({ role: "observer", prefix: "kiosk" });
  const counted = (where) =>
    tally(`select state, count(*) from ${tabs} where room like 'kiosk:%' and ${where} group by 1`);
  const { counts, givenUp, attention } = await own.getOverview();
  expect(counts).toEqual(await counted("not gone"));
  expect(givenUp.counts).toEqual(await counted(`gone and state = 'unreachable' and began >= '${givenUp.since}'`));
  expect((await own.countTabs({ state: "any" })).counts).toEqual(await counted("true"));
  expect(attention.filter(({ room }) => !room.startsWith("kiosk:"))).toEqual([]);
});

test("each room's counts, leader and tabs", async () => {
  const views = await listed("listRooms", "rooms", {}, 3);
  expect(views.map(({ room }) => room)).toEqual(await column(`select distinct room from ${tabs} order by 1`));
  for (const { room, counts, leader } of views) {
    const from = `from ${tabs} where room = '${room}'`;
    expect(counts).toEqual(await tally(`select state, count(*) ${from} and not gone group by 1`));
    expect([leader]).toEqual(await column(`select tab_id ${from} and leader`));
    for (const [state, count] of Object.entries(counts))
      expect(await tabIds({ room, state, gone: false })).toHaveLength(count);
    const all = await Array.fromAsync(pages((after) => client.listRoomTabs(room, { after, limit: 17 })));
    const ids = (field) => all.flatMap((page) => page[field].map(({ id }) => id));
    expect(ids("tabs").sort()).toEqual((await column(`select tab_id ${from} and not gone`)).sort());
    expect(ids("gone")).toEqual(await column(`select tab_id ${from} and gone order by began desc, tab_id`));
  }
  for (const state of tabStates) {
    expect((await listed("listRooms", "rooms", { state })).map(({ room }) => room)).toEqual(
      await column(`select distinct room from ${tabs} where not gone and state = '${state}' order by 1`),
    );
  }
});

test("the overview has the open tabs, and all the last hour's trouble", async () => {
  const { counts, givenUp, more } = await client.getOverview();
  expect(counts).toEqual(await tally(`select state, count(*) from ${tabs} where not gone group by 1`));
  expect(more).toBe(true);
  const lately = "> now() - interval '1 hour'";
  const silent = await column(
    `select tab_id from ${tabs} where gone and state = 'unreachable' and began ${lately} order by room, 1`,
  );
  expect(givenUp.counts).toEqual({ unreachable: silent.length });
  expect(await tabIds({ state: "unreachable", gone: true, since: givenUp.since })).toEqual(silent);

  for (const room of rooms) {
    const { attention } = await client.getOverview({ prefix: room });
    const wanted = await column(`select tab_id from ${tabs} where room = '${room}' and (
      state in ('hung', 'unreachable') and (not gone or began ${lately}) or tab_id in (select tab_id from tabwatch.loads
        where ended_at ${lately} and (fate = 'crashed' or cause = 'while-hung')))`);
    expect(attention.map(({ id }) => id).sort()).toEqual(wanted.sort());
  }
});

test.each([24, 72])("the hangs and crashes of %i hours, and the lists that their tiles open", async (span) => {
  const { hours } = await client.getTrend({ hours: span });
  const since = hours[0].hour;
  const hourly = (time, from) =>
    tally(
      `select ${iso(`date_trunc('hour', ${time}, 'UTC')`)}, count(*) from tabwatch.${from} and ${time} >= '${since}' group by 1`,
    );
  const crashes = "loads where fate = 'crashed' and cause";
  for (const [name, wanted, list] of [
    [
      "hangs",
      await hourly("at", "events where kind = 'tab-state' and state = 'hung'"),
      ["listEvents", "events", { kind: "tab-state", state: "hung", since }],
    ],
    [
      "crashedConfirmed",
      await hourly("ended_at", `${crashes} = 'oom'`),
      ["listCrashes", "crashes", { certainty: "confirmed", since }],
    ],
    [
      "crashedProbable",
      await hourly("ended_at", `${crashes} = 'probable'`),
      ["listCrashes", "crashes", { certainty: "probable", since }],
    ],
  ]) {
    expect(Object.fromEntries(hours.filter((hour) => hour[name]).map((hour) => [hour.hour, hour[name]]))).toEqual(
      wanted,
    );
    expect(await listed(...list)).toHaveLength(sum(Object.values(wanted)));
  }
});

test.each([
  [{}, "true"],
  [{ since, until }, during("at")],
  [{ prefix: "kiosk", kind: "leader-changed" }, "room like 'kiosk:%' and kind = 'leader-changed'"],
  [
    { user: "ADA@example.com", state: "crashed" },
    `state = 'crashed' and tab_id in (select tab_id from ${tabs} where user_id = 'ada@example.com')`,
  ],
  [
    { build: "k41", kind: "tab-state" },
    `kind = 'tab-state' and tab_id in (select tab_id from ${tabs} where build = 'k41')`,
  ],
])("the events of %j", async (filter, where) => {
  const wanted = await column(`select seq from tabwatch.events where ${where} order by seq`);
  expect(wanted.length).toBeGreaterThan(0);
  expect((await listed("listEvents", "events", filter, 97)).map(({ seq }) => `${seq}`)).toEqual(wanted);
  const csv = await (await client.exportEvents(filter)).text();
  expect(csv.trimEnd().split("\n")).toHaveLength(wanted.length + 1);
});

test.each([
  [{}, "true"],
  [{ since, until }, during("ended_at")],
  [{ browser: "chrome", prefix: "shop" }, "browser like 'Chrome %' and room like 'shop:%'"],
  [{ user: "LINUS" }, `tab_id in (select tab_id from ${tabs} where user_id = 'linus')`],
  [{ without: "build" }, "build is null"],
])("the crashes of %j", async (filter, where) => {
  const wanted = await column(`select load from tabwatch.loads where fate = 'crashed' and ${where}
    order by ended_at desc, room || ' ' || load desc`);
  expect(wanted.length).toBeGreaterThan(0);
  expect((await listed("listCrashes", "crashes", filter, 7)).map(({ load }) => load)).toEqual(wanted);
});

const buildCounts = {
  loads: "true",
  hungLoads: "hung",
  crashedConfirmed: "fate = 'crashed' and cause = 'oom'",
  crashedProbable: "fate = 'crashed' and cause = 'probable'",
  vanishedWhileHung: "fate = 'vanished' and cause = 'while-hung'",
  vanishedOtherwise: "fate = 'vanished' and cause in ('while-hidden', 'unobserved')",
  neverReady: "never_ready",
};

test.each([undefined, "shop:eu"])("the builds under %s, and the loads that each count opens", async (prefix) => {
  const loads = `(select *, substring(room from '^(.*?):') as owner from tabwatch.loads where room like '${prefix ?? ""}%') loads`;
  const builds = await listed("listBuilds", "builds", { prefix }, 2);
  const named = builds.flatMap((build) =>
    build.browsers.map(({ browser }) => [build.app ?? "", build.build ?? "", browser]),
  );
  expect(named.sort()).toEqual((await server.sql(`select distinct owner, build, browser from ${loads}`)).sort());
  expect(builds.filter(({ app }) => app === "shop").map(({ build }) => build)).toEqual(
    await column(`select build from ${loads} where owner = 'shop' group by 1 order by min(at) desc`),
  );
  for (const row of builds.flatMap(({ browsers, ...build }) => [
    build,
    ...browsers.map((one) => ({ ...build, ...one })),
  ])) {
    const ours = `coalesce(build, '') = '${row.build ?? ""}' and browser like '${row.browser ?? "%"}'`;
    const lists = Object.values(buildCounts).map((where) => `coalesce(json_agg(load) filter (where ${where}), '[]')`);
    const [wanted] = await server.sql(`select ${lists} from ${loads} where ${ours}`);
    for (const [index, count] of Object.keys(buildCounts).entries()) {
      const opened = await listed("listLoads", "loads", { ...filterOf(row), prefix, count });
      expect([count, row[count], opened.map(({ load }) => load).sort()]).toEqual([
        count,
        opened.length,
        JSON.parse(wanted[index]).sort(),
      ]);
    }
  }
});

test.each(rooms)("the timeline of %s has each tab's states, ends, leads and reloads", async (room) => {
  const finals = "('closed', 'crashed', 'vanished', 'ended')";
  const events = `tabwatch.events where room = '${room}'`;
  const isEnd = `(kind = 'tab-gone' or state in ${finals})`;
  const verdicts = `(select tab_id, state, at, ${isEnd} as ends, lead(at) over (partition by tab_id order by seq) as next
    from ${events} and kind in ('tab-state', 'tab-gone')) verdicts`;
  const leads = `(select data ->> 'to' as tab_id, at, lead(at) over (order by seq) as next
    from ${events} and kind = 'leader-changed') leads`;
  const lines = async (statement) => (await server.sql(statement)).map((row) => row.join(" ")).sort();

  for (const window of [{ since: hoursAgo(48) }, { since, until }]) {
    const [from, to] = [`'${window.since}'`, `'${window.until ?? "infinity"}'`];
    const overlaps = `at < ${to} and coalesce(next, 'infinity') > ${from} and next is distinct from at`;
    const inside = `at >= ${from} and at < ${to}`;
    const all = await Array.fromAsync(pages((after) => client.getTimeline(room, { ...window, after, limit: 12 })));
    const lanes = all.flatMap((page) => page.lanes);
    const drawn = (field, line) =>
      lanes
        .flatMap((lane) =>
          lane[field].flatMap((one) => (one.to && one.to === one.from ? [] : `${lane.tab} ${line(one)}`)),
        )
        .sort();

    const open = await lines(`select distinct tab_id from ${verdicts} where not ends and ${overlaps}`);
    expect(lanes.map(({ tab }) => tab).sort()).toEqual(open);
    expect(all[0]).toMatchObject({ tabs: open.length, omitted: Math.max(0, open.length - 12) });
    expect(drawn("spans", ({ state, from, to }) => `${state} ${from} ${to ?? ""}`)).toEqual(
      await lines(`select tab_id, state, ${iso("at")}, ${iso("next")} from ${verdicts} where not ends and ${overlaps}`),
    );
    expect(drawn("ends", ({ state, at }) => `${state} ${at}`)).toEqual(
      await lines(`select tab_id, state, ${iso("at")} from ${verdicts} where ends and ${inside}`),
    );
    expect(drawn("leads", ({ from, to }) => `${from} ${to ?? ""}`)).toEqual(
      await lines(`select tab_id, ${iso("at")}, ${iso("next")} from ${leads} where tab_id is not null and ${overlaps}`),
    );
    expect(drawn("marks", ({ at }) => at)).toEqual(
      await lines(`select tab_id, ${iso("at")} from ${events} and kind = 'tab-reloaded' and ${inside}`),
    );
  }
});

test("after a restart, the tabs that are not heard yet are counted and listed apart", async () => {
  await server.restart();
  const heard = await server.join("lounge");
  const { counts, awaitingReturn } = await client.getOverview();
  const unheard = crowd.open.filter(({ state }) => state === "present").map(({ id }) => id);
  expect([counts.present, awaitingReturn]).toEqual([unheard.length + 1, { present: unheard.length }]);
  expect((await tabIds({ awaiting: true })).sort()).toEqual(unheard.sort());
  expect(await tabIds({ state: "present", awaiting: false })).toEqual([heard.id]);
});
