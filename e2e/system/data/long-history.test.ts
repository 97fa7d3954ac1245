// The short cuts that keep reads quick give what reading everything would.
import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { type EventView, pages, watch } from "@tabwatch/api";
import { maxLabels, maxNameLength, maxPageBytes, maxTextLength, prefixCovers } from "@tabwatch/protocol";
import { maxSearchBytes } from "../../../apps/server/src/db/indexed.ts";
import { probeRows } from "../../../apps/server/src/features/events/search.ts";
import { clientOf, crash, join } from "../../support/data-stage.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();
const psql = (statement: string) => suite.cluster.psql(suite.server.databaseUrl as string, statement);

async function readerOf(prefix: string | null) {
  const { key } = await clientOf(suite.server).createKey({ role: "observer", prefix });
  return clientOf(suite.server, key);
}

test("a page of events is whole, however far its matches lie behind others", async () => {
  // The rooms of interest have only the middle of the journal, and a few events at each end.
  await psql(`
    insert into tabwatch.events select n, now(),
      case when n / ${3 * probeRows} <> 1 and n % 1999 <> 0 then 'busy' when n % 7 = 0 then 'doc' when n % 11 = 0 then 'docs:1'
        when n % 13 = 0 then 'doc-1' else 'doc:' || n * n % 97 end, null,
      case when n % 501 = 0 then 'tab-gone' when n % 2 = 0 then 'tab-state' else 'app-event' end,
      case when n % 501 = 0 or n % 10 = 0 then 'hung' when n % 2 = 0 then 'present' end, '{}', 1
    from generate_series(1, ${9 * probeRows}) n;
    insert into tabwatch.room_records (room, record) select 'doc:' || n, '{}' from generate_series(1, 300) n`);
  const all = await psql("select seq, room, kind, state from tabwatch.events where room is not null order by seq");
  const scopes = [{}, { prefix: "doc" }, { prefix: "doc:" }, { prefix: "doc:1" }, { prefix: "doc:x" }, { room: "doc" }];
  const sorts = [
    {},
    { kind: "app-event" },
    { kind: "tab-gone" },
    { state: "present" },
    { kind: "tab-gone", state: "hung" },
  ];

  for (const within of [null, "doc"]) {
    const api = await readerOf(within);
    for (const filter of scopes.flatMap((scope) => sorts.map((sort) => ({ ...scope, ...sort, before: 1e6 })))) {
      const wanted = all
        .filter(([, room]) => prefixCovers(within, room) && prefixCovers(filter.prefix ?? null, room))
        .filter(([, room, kind]) => (filter.room ?? room) === room && (filter.kind ?? kind) === kind)
        .filter(([, , , state]) => (filter.state ?? state) === state)
        .map(([seq]) => Number(seq));
      const [first, last] = await Promise.all([
        api.listEvents({ ...filter, limit: 20 }),
        api.listEvents({ ...filter, last: 20 }),
      ]);
      const numbers = ({ events }: typeof first) => events.map(({ seq }) => seq);
      expect([filter, numbers(first), numbers(last), first.next !== null]).toEqual([
        filter,
        wanted.slice(0, 20),
        wanted.slice(-20),
        wanted.length > 20,
      ]);
    }
  }
});

test("gone tabs are found by their build and labels", async () => {
  const api = clientOf(suite.server);
  const tab = await join(suite.server, "labelled", "ada", { build: "v2", labels: { 'say "a"': "1" } });
  await crash(suite.server, tab);
  const count = async (filter: object) => (await api.countTabs({ state: "crashed", ...filter })).counts.crashed ?? 0;
  const filters = [{ build: "v2" }, { build: "v" }, { label: 'say "a" = 1' }, { label: 'say "a"=2' }];
  expect(await Promise.all(filters.map(count))).toEqual([1, 0, 1, 0]);
});

test("a search finds gone tabs, in order and once each, however long their text", async () => {
  const api = clientOf(suite.server);
  // Text that does not compress, of one byte or of three for each character.
  const narrow = (length: number) => randomBytes(length).toString("base64url").slice(0, length);
  const wide = (length: number) =>
    String.fromCharCode(...crypto.getRandomValues(new Uint16Array(length)).map((n) => 0x4e00 + (n % 20_000)));
  const room = `s${narrow(127)}`;
  const marked = { "Sale%": "5_0\\'" };
  const most = Object.fromEntries(
    Array.from({ length: maxLabels - 1 }, () => [wide(maxNameLength), wide(maxNameLength)]),
  );
  const hellos = [
    { labels: marked },
    ...[190, 180, 170, 0].map((less) => ({ labels: marked, url: narrow(maxSearchBytes - less) })),
    { labels: marked, url: wide(maxSearchBytes / 2) },
    { labels: { ...marked, ...most }, url: wide(maxTextLength), build: wide(maxNameLength) },
  ];
  const tabs = await Promise.all(
    hellos.map(async (hello) => crash(suite.server, await join(suite.server, room, "Ada", hello))),
  );
  expect(await psql(`select count(search) from tabwatch.tab_records where room = '${room}'`)).toEqual([["2"]]);

  async function found(search: string) {
    const filter = { room, state: "crashed", search } as const;
    const all = await Array.fromAsync(pages((after) => api.listTabs({ ...filter, after, limit: 2 })));
    const ids = all.flatMap((page) => page.tabs.map(({ id }) => id));
    expect((await api.countTabs(filter)).counts.crashed ?? 0).toBe(ids.length);
    return ids;
  }
  for (const search of ["sALE%=5_0\\'", "%", `${room} aDA`])
    expect(await found(search)).toEqual(tabs.map(({ id }) => id).sort());
  for (const search of ["s%=", "%=__0"]) expect(await found(search)).toEqual([]);
  for (const [index, { id }] of tabs.entries()) {
    expect(await found(hellos[index].url?.slice(-30) ?? id.toUpperCase())).toEqual([id]);
  }
});

test("a search ignores the case of any letter, in a database whose locale knows only ASCII", async () => {
  const searches = {
    Müller: ["MÜLLER", "müller"],
    İZMİR: ["izmir", "İzmir"],
    ışık: ["IŞIK", "Işık"],
    STRAẞE: ["straße"],
    ΟΔΥΣΣΕΥΣ: ["οδυσσευς"],
    "Иван (1.\\d)": ["иВАН (1.\\D)", "в"],
  };
  for (const user of Object.keys(searches)) {
    await join(suite.server, "cased", user);
    await crash(suite.server, await join(suite.server, "cased", user));
  }
  for (const state of [undefined, "crashed"] as const) {
    const found = async (search: string) =>
      (await clientOf(suite.server).listTabs({ room: "cased", state, search })).tabs.map(({ user }) => user);
    for (const [user, terms] of Object.entries(searches)) {
      for (const term of terms) expect([term, await found(term)]).toEqual([term, [user]]);
    }
    for (const term of ["MÜLL.R", "ü|и", "ü(", "ü".repeat(2000)]) expect(await found(term)).toEqual([]);
  }
});

test("a build's count of loads goes on past 2^31", async () => {
  await join(suite.server, "lasting", "ada", { build: "old" });
  await psql(`update tabwatch.build_counts set loads = ${2 ** 31 - 1} where build = 'old'`);
  await join(suite.server, "lasting", "ada", { build: "old" });
  const { builds } = await clientOf(suite.server).listBuilds({ room: "lasting" });
  expect(builds).toMatchObject([{ loads: 2 ** 31, browsers: [{ loads: 2 ** 31 }] }]);
  await clientOf(suite.server).eraseRoom("lasting");
});

test("a watch's first picture has all of the latest events, though they fill several pages", async () => {
  await psql(`
    insert into tabwatch.events select 500000 + n, now(), 'large', null, 'app-event', null,
      jsonb_build_object('data', repeat('x', ${maxPageBytes / 4})), 1 from generate_series(1, 12) n`);
  const stop = new AbortController();
  let first: EventView[] | undefined;
  await watch(clientOf(suite.server), {
    filter: { room: "large" },
    keptEvents: 10,
    load: async () => null,
    signal: stop.signal,
    onPicture({ events }) {
      first = events;
      if (events) stop.abort();
    },
  });
  expect(first?.map(({ seq }) => seq - 500_000)).toEqual([3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
});

test("builds under a prefix count its rooms alone, through revisions and erasure", async () => {
  const rooms = ["acme", "acme:1", "acme:2", "acme:2:a", "acme-b:1", "acme-", "acmes:1", "gone:1"];
  await psql(`
    insert into tabwatch.loads (room, tab_id, load, at, build, hung, never_ready)
    select room, 'tab', n, now(), 'v1', false, false
    from unnest('{${rooms}}'::text[]) with ordinality rooms(room, place), generate_series(1, 1 << place::int) n;
    update tabwatch.loads set hung = true where load = '1'`);

  async function expectCounts(kept: string[]) {
    for (const prefix of ["acme", "acme:", "acme:2", "acme-", "acme-b", "gone:"]) {
      const covered = kept.filter((room) => prefixCovers(prefix, room));
      const apps = Map.groupBy(covered, (room) => /^(.*?):/.exec(room)?.[1] ?? null);
      const wanted = Array.from(apps, ([app, its]) => ({
        app,
        loads: its.reduce((sum, room) => sum + (2 << rooms.indexOf(room)), 0),
        hungLoads: its.length,
      })).sort((a, b) => (a.app ?? "").localeCompare(b.app ?? ""));
      expect((await clientOf(suite.server).listBuilds({ prefix })).builds).toMatchObject(wanted);
      expect((await (await readerOf(prefix)).listBuilds()).builds).toMatchObject(wanted);
    }
  }
  await expectCounts(rooms);
  const erased = ["acme:1", "gone:1"];
  for (const room of erased) await clientOf(suite.server).eraseRoom(room);
  await expectCounts(rooms.filter((room) => !erased.includes(room)));
  expect(await suite.cluster.dump(suite.server.databaseUrl as string)).not.toContain("gone:\tv1");
});
