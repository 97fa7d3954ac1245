// Times the queries of docs/sql.md on a large journal, and the journal's commits while events are erased and expired.
import { parseArgs } from "node:util";
import postgres from "postgres";
import { createReader, grantReader, queries } from "../data/manual.ts";
import { clientOf, join } from "../data/stage.ts";
import { startCluster } from "../support/postgres.ts";
import { Server } from "../support/server.ts";
import { until } from "../support/wait.ts";

const { positionals } = parseArgs({ allowPositionals: true });
const parts = { queries: timeQueries, removal: timeRemoval };
const part = parts[positionals[0] as keyof typeof parts];
if (!part) throw new Error("Usage: npm run bench:data -- queries|removal");

await using cluster = await startCluster();
const url = await cluster.createDatabase();
await (await Server.start(url)).stop();
const sql = postgres(url, { max: 1, onnotice: () => {} });
await part().finally(() => sql.end());

function spread(times: number[]) {
  times.sort((a, b) => a - b);
  const at = (share: number) => times[Math.floor(share * (times.length - 1))]?.toFixed(1);
  return `median ${at(0.5)}, p99 ${at(0.99)}, max ${at(1)} ms (n=${times.length})`;
}

async function timed(work: () => PromiseLike<unknown>) {
  const from = performance.now();
  await work();
  return performance.now() - from;
}

/** Runs the statements without the indexes that are no constraint, and then builds those. */
async function fill(statements: string) {
  const indexes = await sql`
    select indexrelid::regclass::text as name, pg_get_indexdef(indexrelid) as definition from pg_index
    where not indisunique and indrelid in (select oid from pg_class where relnamespace = 'tabwatch'::regnamespace)`;
  await sql.unsafe("set maintenance_work_mem = '512MB'; set work_mem = '256MB'; delete from tabwatch.events");
  for (const { name } of indexes) await sql.unsafe(`drop index ${name}`);
  await sql.unsafe(statements);
  for (const { definition } of indexes) await sql.unsafe(definition);
  for (const statement of ["vacuum analyze", "checkpoint", "reset all"]) await sql.unsafe(statement);
}

/** 30 days: 10 million events, a million loads, 300,000 tabs and 300,000 commands, in 20,000 rooms and 200 kiosks. */
async function timeQueries() {
  const room = "case when n % 101 = 0 then 'kiosk:' || n % 200 else 'doc:' || n % 20000 end";
  const at = (count: number) => `now() - (${count} - n) * interval '30 days' / ${count}`;
  // Unlogged only to fill faster.
  await fill(`
    alter table tabwatch.events set unlogged;
    insert into tabwatch.events select n, ${at(1e7)}, ${room}, md5((n / 33)::text),
      case when n % 10 < 6 then 'tab-state' when n % 10 = 6 then 'leader-changed' else 'app-event' end,
      case when n % 10 >= 6 then null when n % 199 = 0 then 'hung' when n % 3 = 0 then 'busy' else 'present' end,
      '{"from": "loading", "to": "b", "reason": "closed", "because": "It is beating, and its main thread answers."}', 1
    from generate_series(1, 10000000) n;
    insert into tabwatch.loads (room, tab_id, load, at, build, browser, url, hung, never_ready, fate, cause, ended_at, census)
    select ${room}, n / 3, n, ${at(1e6)}, n / 30000, 'Chrome ' || n % 3, '/page/' || n % 50, n % 50 = 0, false,
      case when n % 100 = 0 then 'crashed' else 'closed' end, 'probable', ${at(1e6)}, '[{"heapBytes": 1000}]'
    from generate_series(1, 1000000) n;
    insert into tabwatch.tab_records select ${room}, md5(n::text),
      case when n <= 290000 then 'closed' when n % 100 = 0 then 'hung' else 'present' end, n <= 290000, false,
      case when n % 20000 = 0 then 'ada' else 'user' || n % 20000 end, n,
      jsonb_build_object('verdict', jsonb_build_object('sinceStamp', n), 'rest', repeat(md5(n::text), 30))
    from generate_series(1, 300000) n;
    insert into tabwatch.command_records select ${room}, n, case when n % 20 = 0 then 'failed' else 'answered' end,
      ${at(3e5)}, '{"order": {"name": "export"}}' from generate_series(1, 300000) n`);

  await sql.unsafe(`${createReader} ${grantReader} set role tabwatch_reader`);
  for (const [title, query] of queries) {
    const times = [];
    for (let run = 0; run < 5; run++) times.push(await timed(() => sql.unsafe(query)));
    console.log(`${title}: ${spread(times)}`);
  }
  await sql.unsafe("reset role; delete from tabwatch.tab_records where not gone");
  await using server = await Server.start(url);
  for (const query of [{}, { room: "doc:42" }, { prefix: "kiosk:" }]) {
    const times = [];
    for (let run = 0; run < 5; run++) times.push(await timed(() => clientOf(server).listBuilds(query)));
    console.log(`/api/builds ${JSON.stringify(query)}: ${spread(times)}`);
  }
}

/** A tab emits 40 events a second. Each is acknowledged once it is committed. */
async function commitsDuring(server: Server, label: string, work: () => Promise<unknown>) {
  const tab = await join(server, "probe");
  const times: number[] = [];
  let working = true;
  const done = timed(work).finally(() => {
    working = false;
  });
  for (let n = 1; working; n++) {
    const acknowledged = new Promise((resolve) => {
      tab.frames.push = ({ t }) => {
        if (t === "emitted") resolve(null);
        return 0;
      };
    });
    tab.send({ t: "emit", n, name: "probe" });
    times.push(await timed(() => acknowledged));
    await Bun.sleep(25);
  }
  tab.crash();
  console.log(`${label}, ${((await done) / 1000).toFixed(0)} s: commits took ${spread(times)}`);
}

/** A million events that are 40 days old, and then a million of one user's thousand tabs. */
async function timeRemoval() {
  await fill(`
    insert into tabwatch.events select n, now() - case when n <= 1000000 then interval '40 days' else '1 day' end,
      'doc:' || n % 10, md5((n % 1000 + 1000 * (n <= 1000000)::int)::text), 'app-event', null,
      '{"name": "saved", "data": {"words": 120, "title": "A document of no great length"}}', 1
    from generate_series(1, 2000000) n;
    insert into tabwatch.tab_records select 'doc:' || n % 10, md5(n::text), 'closed', true, false, 'ada',
      -1000 * extract(epoch from now()), '{}' from generate_series(0, 999) n`);
  {
    await using server = await Server.start(url);
    await commitsDuring(server, "At rest", () => Bun.sleep(10_000));
    await commitsDuring(server, "Erasing", async () => console.log(await clientOf(server).eraseUser("ada")));
    await server.stop();
  }
  await using server = await Server.start(url, { TABWATCH_RETENTION_DAYS: "30" });
  const expired = async () => (await sql`select from tabwatch.journal_floors where seq >= 1000000`).length;
  await commitsDuring(server, "Expiring", () => until("the sweep", expired, 120_000));
}
