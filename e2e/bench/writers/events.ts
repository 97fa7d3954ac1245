// How many events several writers commit through the one head, beside one writer.
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Cluster, startCopy } from "../../support/postgres.ts";
import { until } from "../../support/wait.ts";
import { compare, interleave } from "../incidents/rounds.ts";
import { heading, judge, row } from "../report.ts";
import { postgresCpuMs } from "../usage.ts";
import { Deployment } from "./deployment.ts";

const tabs = 1000;
/** More than the journal takes. Each tab holds back while ten of its events are unacknowledged. */
const offered = 45_000;
const warmMs = 3000;
const watchMs = 10_000;
const rounds = 3;

async function measure(cluster: Cluster, writers: number, standby: string) {
  await using deployment = await Deployment.start(cluster, writers, tabs);
  const { load, databaseUrl } = deployment;
  const ask = async (statement: string) => Number(await cluster.psql(databaseUrl, statement));
  const read = async () => [deployment.cpuMs, postgresCpuMs(cluster), await ask("select pg_current_wal_lsn() - '0/0'")];
  await load.join("hidden");
  const [warm] = await load.each("emit", offered, warmMs);
  await ask("checkpoint");
  const before = await read();
  const [{ sent, perSecond }] = await load.each("emit", offered, watchMs);
  const [cpuMs, postgresMs, walBytes] = (await read()).map((value, index) => (value - before[index]) / sent);
  row(writers, standby, ...[perSecond, 1000 * cpuMs, 1000 * postgresMs, walBytes].map(Math.round));
  const stored = await deployment.count("events where kind = 'app-event'");
  return { perSecond, databaseUrl, wrong: Math.abs(warm.sent + sent - stored) };
}

async function measureAll(cluster: Cluster, standby: string) {
  const url = await cluster.createDatabase();
  const side = (writers: number) => async () => {
    const run = await measure(cluster, writers, standby);
    // Its vacuum would take the next run's CPU.
    await cluster.psql(url, `drop database ${new URL(run.databaseUrl).pathname.slice(1)} with (force)`);
    return run;
  };
  const runs = await interleave(rounds, { 1: side(1), 2: side(2), 3: side(3) });
  const ratesOf = (writers: number) => runs[writers].map(({ perSecond }) => perSecond);
  for (const writers of [2, 3]) {
    const { ratio, noise } = compare(ratesOf(writers), ratesOf(1));
    judge(`Events a second on ${writers} writers, to one (standby: ${standby}, ${noise})`, ratio, "at least", 0.9, "x");
  }
  const wrong = Math.max(...Object.values(runs).flatMap((side) => side.map((run) => run.wrong)));
  judge(`Acknowledged events that are not stored once (standby: ${standby})`, wrong, "at most", 0);
}

export async function benchEvents(cluster: Cluster) {
  const columns = ["Events a second", "Writers' CPU, µs each", "PostgreSQL's CPU, µs each", "WAL, bytes each"];
  heading("Events through the shared head", "Writers", "Standby", ...columns);
  await measureAll(cluster, "none");

  const url = await cluster.createDatabase();
  await using _standby = await startCopy(cluster.dataDir, url, mkdtempSync(join(tmpdir(), "tabwatch-cluster-")));
  await cluster.psql(url, "alter system set synchronous_standby_names = '*'");
  await cluster.psql(url, "select pg_reload_conf()");
  await until("a synchronous standby", async () => {
    return `${await cluster.psql(url, "select sync_state from pg_stat_replication")}` === "sync";
  });
  await measureAll(cluster, "synchronous");
}
