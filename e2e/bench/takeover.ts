// `npm run bench:takeover`: the time from a signal to the writer until its warm standby answers `ready`.
import { cpus } from "node:os";
import { fastBeatMs, leaseRenewMs, returnMs, slowBeatMs } from "@tabwatch/protocol";
import { ensurePrograms } from "../../scripts/programs.ts";
import { startPair } from "../faults/pair.ts";
import type { Replica } from "../faults/replica.ts";
import { startPgbouncer } from "../support/pgbouncer.ts";
import { type Cluster, startCluster } from "../support/postgres.ts";
import { newIdentity } from "../support/raw-tab.ts";
import { until } from "../support/wait.ts";

type Case = { name: string; signal: NodeJS.Signals; targetMs: number; tabs?: number; pooled?: boolean };

const runs = 5;
const tabsPerRoom = 100;
const cases: Case[] = [
  { name: "SIGTERM, no tabs", signal: "SIGTERM", targetMs: 500 },
  { name: "SIGTERM, 10,000 tabs", signal: "SIGTERM", targetMs: 1500, tabs: 10_000 },
  { name: "`kill -9`, direct connection", signal: "SIGKILL", targetMs: 1000 },
  { name: "`kill -9`, through PgBouncer", signal: "SIGKILL", targetMs: 5000, pooled: true },
  { name: "SIGSTOP", signal: "SIGSTOP", targetMs: 5000 },
];

/** A hidden tab that beats and returns as the SDK does, and costs little enough to run by the thousand. */
function openTab(room: string, token: string, serverUrl: () => string) {
  const hello = JSON.stringify({ t: "hello", v: 1, token, ...newIdentity(), visibility: "hidden", ready: true });
  let socket: WebSocket;
  let timer: Timer;
  const tab = {
    welcomed: false,
    closeCodes: [] as number[],
    close() {
      clearTimeout(timer);
      socket.onclose = socket.onmessage = null;
      socket.close();
    },
  };
  function connect() {
    let seq = 0;
    socket = new WebSocket(`${serverUrl().replace("http", "ws")}/api/rooms/${room}/socket`);
    socket.onopen = () => socket.send(hello);
    socket.onmessage = ({ data }) => {
      const { t, beatMs = slowBeatMs } = JSON.parse(data);
      if (t !== "welcome") return;
      tab.welcomed = true;
      timer = setInterval(() => socket.send(JSON.stringify({ t: "beat", seq: ++seq, lagMs: 0 })), beatMs);
    };
    socket.onclose = ({ code }) => {
      if (tab.welcomed) tab.closeCodes.push(code);
      tab.welcomed = false;
      clearInterval(timer);
      timer = setTimeout(connect, Math.random() * fastBeatMs);
    };
  }
  connect();
  return tab;
}

async function timeTakeover(writer: Replica, standby: Replica, signal: NodeJS.Signals) {
  // Anywhere between two renewals of the lease, and two looks at it.
  await Bun.sleep(Math.random() * leaseRenewMs);
  const signalledAt = performance.now();
  writer.process.signal(signal);
  while ((await standby.health()) !== "ready") {
    if (performance.now() - signalledAt > 30_000) throw new Error(`No takeover. The standby said:\n${standby.output}`);
    await Bun.sleep(5);
  }
  return performance.now() - signalledAt;
}

/** Whether every run met the target. */
async function measure(cluster: Cluster, { name, signal, targetMs, tabs: count = 0, pooled }: Case) {
  const url = await cluster.createDatabase();
  await using bouncer = pooled ? await startPgbouncer(url) : null;
  await using pair = await startPair(bouncer?.url ?? url);
  let { writer, standby } = pair;
  let address = writer.url;

  const tabs: ReturnType<typeof openTab>[] = [];
  const untilWelcomed = (closes: number) =>
    until("every tab's welcome", () => tabs.every((tab) => tab.welcomed && tab.closeCodes.length >= closes), 60_000);
  while (tabs.length < count) {
    const room = `room-${tabs.length / tabsPerRoom}`;
    const token = await writer.api.token(room);
    tabs.push(...Array.from({ length: tabsPerRoom }, () => openTab(room, token, () => address)));
    await untilWelcomed(0);
  }
  const countVerdicts = async () =>
    Number(
      await cluster.psql(url, "select count(*) from tabwatch.events where kind in ('tab-state', 'leader-changed')"),
    );
  const verdictsBefore = await countVerdicts();

  const times: number[] = [];
  const returns: number[] = [];
  for (let run = 1; run <= runs; run++) {
    address = standby.url;
    const ms = await timeTakeover(writer, standby, signal);
    const readyAt = performance.now();
    await untilWelcomed(run);
    times.push(ms);
    returns.push(ms + performance.now() - readyAt);
    await writer.stop("SIGKILL");
    writer.start();
    [writer, standby] = [standby, await writer.untilHealth("standby")];
  }
  // A tab that the last writer missed is judged only after this.
  if (count > 0) await Bun.sleep(returnMs);
  const verdicts = (await countVerdicts()) - verdictsBefore;
  const surprised = tabs.filter(({ closeCodes }) => `${closeCodes}` !== `${Array(runs).fill(1012)}`).length;
  for (const tab of tabs) tab.close();

  const seconds = (ms = Number.NaN) => `${(ms / 1000).toFixed(2)} s`;
  times.sort((a, b) => a - b);
  const worst = Math.max(...times);
  const note =
    count > 0
      ? ` All back within ${seconds(Math.max(...returns))}; ${surprised} saw a close other than one 1012; ${verdicts} verdicts.`
      : "";
  console.log(`| ${name} | ${seconds(times[runs >> 1])} | ${seconds(worst)} | ${targetMs / 1000} s |${note}`);
  return worst <= targetMs && surprised === 0 && verdicts === 0;
}

ensurePrograms();
const cluster = await startCluster();
console.log(`${runs} runs each, on ${cpus().length} cores (${cpus()[0]?.model}), Bun ${Bun.version}\n`);
console.log("| Case | Median | Worst | Target |\n|---|---|---|---|");
const missed: string[] = [];
try {
  for (const entry of cases) if (!(await measure(cluster, entry))) missed.push(entry.name);
} finally {
  await cluster[Symbol.asyncDispose]();
}
console.log(missed.length ? `\nMissed: ${missed.join("; ")}` : "\nEvery target was met.");
process.exit(missed.length ? 1 : 0);
