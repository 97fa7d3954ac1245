// What several writers cost beside one, and one beside an earlier commit.
import { allShards } from "../../../apps/server/src/db/shards.ts";
import { checkOut } from "../../releases/checkout.ts";
import type { Cluster } from "../../support/postgres.ts";
import { compare, mean } from "../incidents/rounds.ts";
import { heading, judge, row } from "../report.ts";
import { startFloor } from "../tabs.ts";
import { cpuMs, postgresCpuMs } from "../usage.ts";
import { Deployment, sum } from "./deployment.ts";
import { Load } from "./load.ts";

const settleMs = 8000;
/** Each process compiles its own code, and one with fewer tabs takes longer to. */
const warmMs = 20_000;
const watchMs = 10_000;
/** Of the tabs, in each second. So a visit lasts 100 s. */
const replacedShare = 0.01;
const pairs = 2;
const roundMs = 5000;

/** In each second of `work`. */
async function usageOf(cluster: Cluster, deployment: Deployment, work: () => Promise<unknown>) {
  const read = async () => [deployment.cpuMs, postgresCpuMs(cluster), await deployment.statements(), performance.now()];
  const before = await read();
  await work();
  const used = (await read()).map((value, index) => value - before[index]);
  const [cpuMs, postgresMs, statements] = used.map((value) => (1000 * value) / used[3]);
  return { cpuMs, postgresMs, statements };
}

/** The CPU of bare servers that share the tabs, in ms a second. Each process is woken for fewer beats at a time. */
async function bareCpuMs(servers: number, tabs: number) {
  await using parts = new AsyncDisposableStack();
  const started = [];
  while (started.length < servers) started.push(parts.use(await startFloor(process.execPath, "bare.ts")));
  const load = parts.use(new Load(tabs));
  const urls = allShards.map((shard) => started[shard % servers].url);
  await load.each("route", urls, false);
  await load.join();
  await Bun.sleep(settleMs);
  const read = () => sum(started.map(({ pid }) => cpuMs(pid)));
  const before = read();
  await Bun.sleep(watchMs);
  return (1000 * (read() - before)) / watchMs;
}

export async function benchCpu(cluster: Cluster, { tabs }: { tabs: number }) {
  const columns = ["Writers' CPU, ms/s", "PostgreSQL's CPU, ms/s", "Statements a second", "Memory, MB"];
  heading(`${tabs} tabs`, "Writers", "Tabs", ...columns);
  const alone: Record<string, number> = {};
  for (const writers of [1, 2, 3]) {
    await using deployment = await Deployment.start(cluster, writers, tabs);
    const { load } = deployment;
    const replace = (forMs: number) => load.each("replace", (replacedShare * tabs) / load.size, forMs);
    const measure = async (what: string, work: () => Promise<unknown>) => {
      const { cpuMs, postgresMs, statements } = await usageOf(cluster, deployment, work);
      row(writers, what, ...[cpuMs, postgresMs, statements, deployment.rssBytes / 1e6].map(Math.round));
      return cpuMs;
    };
    const compareCpu = (what: string, cpuMs: number) => {
      if (writers === 1) alone[what] = cpuMs;
      else judge(`CPU of ${writers} writers, to one (tabs ${what})`, cpuMs / alone[what], "at most", 1.25, "x");
    };
    await Bun.sleep(2000);
    await measure("none", () => Bun.sleep(roundMs));
    await load.join();
    await Bun.sleep(warmMs);
    compareCpu("stay", await measure("stay", () => Bun.sleep(watchMs)));
    await replace(settleMs);
    compareCpu("come and go", await measure("come and go", () => replace(watchMs)));
  }
  heading(`Bare Bun with the same ${tabs} tabs`, "Processes", "CPU, ms/s");
  for (const servers of [1, 2, 3]) row(servers, Math.round(await bareCpuMs(servers, tabs)));
}

/** Both run at once, so that each round finds them on the same machine. They take turns to start first. */
export async function benchOneWriter(cluster: Cluster, { tabs, against }: { tabs: number; against: string }) {
  await using earlier = await checkOut(against);
  const sides = [
    { name: against, main: earlier.main, cpuMs: [], megabytes: [] },
    { name: "This checkout", main: undefined, cpuMs: [], megabytes: [] },
  ];
  for (let pair = 0; pair < pairs; pair++) {
    await using parts = new AsyncDisposableStack();
    const running = [];
    for (const side of pair % 2 ? sides.toReversed() : sides) {
      const deployment = parts.use(await Deployment.start(cluster, 1, tabs, side.main));
      await deployment.load.join();
      running.push({ side, deployment });
    }
    await Bun.sleep(settleMs);
    for (let round = 0; round < 4; round++) {
      const before = running.map(({ deployment }) => deployment.cpuMs);
      await Bun.sleep(roundMs);
      for (const [index, { side, deployment }] of running.entries()) {
        side.cpuMs.push((1000 * (deployment.cpuMs - before[index])) / roundMs);
        side.megabytes.push(deployment.rssBytes / 1e6);
      }
    }
  }
  heading(`One writer with ${tabs} tabs`, "Code", "CPU, ms/s", "Memory, MB");
  for (const { name, cpuMs, megabytes } of sides) row(name, mean(cpuMs).toFixed(0), mean(megabytes).toFixed(0));
  const [before, now] = sides;
  const cpu = compare(now.cpuMs, before.cpuMs);
  judge(`One writer's CPU, to ${against} (${cpu.noise})`, cpu.ratio, "at most", 1.05, "x");
  judge(`One writer's memory, to ${against}`, mean(now.megabytes) / mean(before.megabytes), "at most", 1.05, "x");
}
