import { beforeAll, expect, test } from "bun:test";
import { pages, signToken } from "@tabwatch/api";
import { buildCountNames, buildName, sharedApp } from "@tabwatch/protocol";
import { filterOf } from "@tabwatch/view-model";
import { RawTab, until, useServer } from "../../testing/index.ts";

const secret = "a-backend-secret-of-at-least-32-characters";
const server = useServer({ TABWATCH_TOKEN_SECRET: secret });
const names = ({ builds }) => builds.map(({ app, build }) => `${app} ${build}`);
const all = async (list, query, field) =>
  (await Array.fromAsync(pages((after) => list({ ...query, after, limit: 7 })))).flatMap((page) => page[field]);

/** With the columns that the last release writes. */
const insert = (rows) =>
  server.sql(`insert into tabwatch.loads (room, tab_id, load, at, build, browser, hung, never_ready, fate, cause, ended_at)
    ${rows}`);
const plain = (room, build, day) =>
  insert(`values ('${room}', 'tab', '${build}', '2020-01-0${day}Z', '${build}', null, false, false, null, null, null)`);

beforeAll(async () => {
  for (const [room, build, day] of [
    ["doc:a", "v1", 1],
    ["doc:a", "v2", 2],
    ["doc:b", "v2", 3],
    ["doc:b", "v1", 4],
    ["doc:a", "v3", 5],
    ["till:1", "v1", 6],
  ])
    await plain(room, build, day);
  await insert(`select (array['mix:1', 'mix:2', 'mix', ':x', 'mix :3'])[n % 5 + 1], n, n, '2019-01-01Z'::timestamptz + n / 3 * interval '1 s',
    (array['m1', E'm1\\n', '', null])[n % 4 + 1], (array['Chrome 14', 'Chrome 140', null])[n % 3 + 1], n % 7 = 0, n % 11 = 0,
    (array['crashed', 'crashed', 'vanished', 'vanished', 'closed'])[n % 13], (array['oom', 'probable', 'while-hung', 'while-hidden'])[n % 13],
    '2019-02-01Z'::timestamptz + n * interval '1 s' from generate_series(1, 130) n`);
});

test("a load's app is its token's claim, or else its room up to the first colon", async () => {
  await server.join("claim:1", { app: " editor " }, { build: "c" });
  await server.join("claim:1", {}, { build: "c" });
  await server.join("claim", {}, { build: "c" });
  const signed = await RawTab.join(
    server.url,
    "claim:1",
    (await signToken(secret, "claim:1", { app: "signed" })).token,
    {
      build: "c",
    },
  );
  const listed = async () => names(await server.client.listBuilds({ prefix: "claim" })).sort();
  await until("the signed tab", async () => (await listed()).length === 4);
  expect(await listed()).toEqual(["claim c", "editor c", "null c", "signed c"]);
  expect((await server.client.listLoads({ app: "editor" })).loads).toMatchObject([{ room: "claim:1", app: "editor" }]);
  await expect(server.client.createToken("claim", { app: sharedApp })).rejects.toMatchObject({ status: 400 });

  signed.crash();
  await server.client.eraseRoom("claim:1");
  expect(await server.sql("select 1 from tabwatch.build_counts where app in ('editor', 'signed')")).toEqual([]);
});

test("an app's builds have one order under any filter, and a confined key sees no time of other rooms", async () => {
  expect(names(await server.client.listBuilds({ app: "doc" }))).toEqual(["doc v3", "doc v2", "doc v1"]);
  expect(names(await server.client.listBuilds({ prefix: "doc:b" }))).toEqual(["doc v2", "doc v1"]);

  const confined = await server.clientWith({ role: "observer", prefix: "doc:b" });
  const first = await confined.listBuilds({ limit: 1 });
  expect(first).toMatchObject({
    apps: ["doc"],
    builds: [{ build: "v2", loads: 1, firstAt: "2020-01-03T00:00:00.000Z" }],
  });
  expect(atob(first.next)).not.toContain("2020");
  expect(names(await confined.listBuilds({ after: first.next }))).toEqual(["doc v1"]);
  const { next: foreign } = await server.client.listBuilds({ app: "doc", limit: 1 });
  await expect(confined.listBuilds({ after: foreign })).rejects.toMatchObject({ status: 400 });
  expect(await confined.listLoads({ build: "v3" })).toEqual({ loads: [], expired: 0, next: null });
});

test("a build's name is trimmed as it arrives, and one that was stored untrimmed is read the same way", async () => {
  const tab = await server.join("names", {}, { build: "abc123\n" });
  const nameless = await server.join("names", {}, { build: "" });
  expect((await server.client.getTab("names", tab.id)).build).toBe("abc123");
  expect((await server.client.getTab("names", nameless.id)).build).toBeNull();
  expect(names(await server.client.listBuilds({ prefix: "mix:" })).sort()).toEqual(["mix m1", "mix null"]);

  const samples = ["", " ", "à", " a b\r\n", "\ufeff\u00a0voilà\u3000\u2003", "\u200bx", "\v\f"];
  for (const given of samples) {
    const hex = Buffer.from(given).toString("hex");
    const same = `tabwatch.trimmed(convert_from('\\x${hex}', 'UTF8'))`;
    expect(JSON.parse((await server.sql(`select json_build_array(${same})::text`))[0][0])).toEqual([buildName(given)]);
  }
});

test("a gone tab whose build was stored untrimmed is found by the trimmed name", async () => {
  const tab = await server.join("stored", {}, { build: "old" });
  await server.crash(tab);
  await server.sql(`update tabwatch.loads set build = E'old\\n' where room = 'stored';
    update tabwatch.tab_records set record = jsonb_set(record, '{load,build}', '"old\\n"') where room = 'stored'`);
  await server.restart();
  expect((await server.client.listTabs({ build: "old", state: "crashed" })).tabs).toMatchObject([{ build: "old" }]);
});

test("every count opens exactly its loads, and says how many of them are no longer stored", async () => {
  const { listBuilds, listLoads, listCrashes } = server.client;
  const builds = (await listBuilds()).builds.filter(({ firstAt }) => firstAt < "2020");
  const rows = builds.flatMap((view) => [view, ...view.browsers.map((counts) => ({ ...view, ...counts }))]);
  expect(rows).toHaveLength(16);
  for (const row of rows) {
    const filter = filterOf(row);
    for (const count of buildCountNames)
      expect(await all(listLoads, { ...filter, count }, "loads")).toHaveLength(row[count]);
    expect(await all(listCrashes, { ...filter, certainty: "probable" }, "crashes")).toHaveLength(row.crashedProbable);
  }

  const filter = { app: "mix", build: "m1" };
  const [{ hungLoads, crashedConfirmed, crashedProbable }] = (await listBuilds(filter)).builds;
  await server.sql("delete from tabwatch.loads where at < '2019-01-01T00:00:20Z'");
  const hung = await listLoads({ ...filter, count: "hungLoads" });
  const crashed = await listCrashes(filter);
  expect(Math.min(hung.expired, hung.loads.length, crashed.expired)).toBeGreaterThan(0);
  expect(hung.expired + hung.loads.length).toBe(hungLoads);
  expect(crashed.expired + crashed.crashes.length).toBe(crashedConfirmed + crashedProbable);
});

test("crashes and loads are found by user, browser, tab and time, as people type them", async () => {
  const tab = await server.join("typed", { user: "Ada@example.com" }, { url: "https://shop.example/cart" });
  await server.crash(tab);
  const { listCrashes, listLoads } = server.client;
  const { crashes } = await listCrashes({ user: "ada@EXAMPLE.com", tab: tab.id.slice(0, 8) });
  expect(crashes).toMatchObject([{ tab: tab.id, user: "Ada@example.com", url: "https://shop.example/cart" }]);
  expect((await listCrashes({ room: "typed", since: crashes[0].at })).crashes).toHaveLength(1);
  expect((await listCrashes({ room: "typed", until: crashes[0].at })).crashes).toEqual([]);
  expect((await listLoads({ user: "ada@example.com", fate: "crashed", hung: "false" })).loads).toHaveLength(1);
  const browsers = new Set((await listLoads({ browser: "chrome" })).loads.map(({ browser }) => browser));
  expect([...browsers].sort()).toEqual(["Chrome 14", "Chrome 140"]);
});
