// What a tab costs, beside a bare server and Socket.IO, and how a crowd joins and returns.
import { join } from "node:path";
import { maxTabs, returnMs } from "@tabwatch/protocol";
import { Child } from "../support/child.ts";
import { freePort } from "../support/ports.ts";
import type { Cluster } from "../support/postgres.ts";
import { Fleet, socketIo } from "./fleet.ts";
import { heading, judge, row } from "./report.ts";
import { startTabwatch } from "./stage.ts";
import { cpuMs, rssBytes } from "./usage.ts";

const settleMs = 7000;
const watchMs = 8000;
const layouts = { "one room": () => "crowd", "a room each": (index: number) => `room-${index}` };

type Crowd = { tabs: number; roomOf: (index: number) => string };

async function costOf(fleet: Fleet, pid: number, { tabs, roomOf }: Crowd) {
  await Bun.sleep(1000);
  const idleBytes = rssBytes(pid);
  const joinMs = await fleet.join(tabs, roomOf);
  await Bun.sleep(settleMs);
  const before = { cpu: cpuMs(pid), beats: fleet.beats };
  await Bun.sleep(watchMs);
  const beatUs = (1000 * (cpuMs(pid) - before.cpu)) / (fleet.beats - before.beats);
  return { joinMs, beatUs, tabKb: (rssBytes(pid) - idleBytes) / tabs / 1000, totalMb: rssBytes(pid) / 1e6 };
}

export async function startFloor(program: string, file: string) {
  const port = freePort();
  const child = new Child([program, join(import.meta.dirname, "floors", file)], {
    PATH: process.env.PATH,
    PORT: `${port}`,
  });
  await child.until("it to listen", () => child.output.includes("listening"));
  return { url: `http://127.0.0.1:${port}`, pid: child.pid, [Symbol.asyncDispose]: () => child.kill() };
}

async function measureFloor(program: string, file: string, crowd: Crowd) {
  await using floor = await startFloor(program, file);
  using fleet = new Fleet(floor.url, program === "node" ? socketIo : undefined);
  return await costOf(fleet, floor.pid, crowd);
}

async function measureTabwatch(cluster: Cluster, crowd: Crowd, restarts: boolean) {
  await using server = await startTabwatch(cluster);
  using fleet = new Fleet(server.url);
  const cost = await costOf(fleet, server.process.pid, crowd);
  if (!restarts) return cost;

  fleet.away = true;
  await server.restart();
  fleet.away = false;
  const readyAt = performance.now();
  await fleet.untilWelcomed(1);
  const backMs = performance.now() - readyAt;
  await Bun.sleep(returnMs);
  const verdicts = await server.count(
    "events where kind = 'tab-state' and (state <> 'present' or data ->> 'from' is not null)",
  );
  const moves = await server.count("events where kind = 'leader-changed' and data ->> 'term' <> '1'");
  const lostLeases = (await server.count("events where kind = 'writer-changed'")) - 2;
  return { ...cost, backMs, faults: verdicts + moves + lostLeases };
}

export async function benchTabs(cluster: Cluster) {
  heading("Tabs", "Tabs", "Server", "CPU per beat, µs", "RSS per tab, kB", "RSS, MB", "All joined, s", "All back, s");
  for (const [layout, roomOf] of Object.entries(layouts)) {
    let fewUs = Number.NaN;
    for (const tabs of [1000, 10_000, maxTabs]) {
      const crowd = { tabs, roomOf };
      const name = `${tabs.toLocaleString("en")}, ${layout}`;
      const ours: Awaited<ReturnType<typeof costOf>> & { backMs?: number; faults?: number } = await measureTabwatch(
        cluster,
        crowd,
        tabs > 1000,
      );
      const bare = await measureFloor(process.execPath, "bare.ts", crowd);
      const usual = tabs > 10_000 ? null : await measureFloor("node", "socket-io.js", crowd);
      for (const [server, cost] of Object.entries({ Tabwatch: ours, "Bare Bun": bare, "Socket.IO": usual })) {
        if (!cost) continue;
        const back = cost === ours && ours.backMs ? (ours.backMs / 1000).toFixed(1) : "";
        row(
          name,
          server,
          cost.beatUs.toFixed(1),
          cost.tabKb.toFixed(1),
          cost.totalMb.toFixed(0),
          (cost.joinMs / 1000).toFixed(1),
          back,
        );
      }
      if (tabs === 1000) fewUs = ours.beatUs;
      if (ours.faults !== undefined) judge(`False verdicts and lost leases (${name})`, ours.faults, "at most", 0);
      if (tabs !== 10_000 || !usual) continue;
      judge(`CPU per beat, to bare Bun (${name})`, ours.beatUs / bare.beatUs, "at most", 1.5, "x");
      judge(`CPU per beat, to Socket.IO (${name})`, ours.beatUs / usual.beatUs, "at most", 0.4, "x");
      judge(`CPU per beat, to 1,000 tabs (${name})`, ours.beatUs / fewUs, "at most", 1.2, "x");
      judge(`Memory per tab (${name})`, ours.tabKb, "at most", 4, " kB");
      judge(`Memory per tab, to Socket.IO (${name})`, ours.tabKb / usual.tabKb, "at most", 0.25, "x");
      judge(`Joining at once (${name})`, ours.joinMs / 1000, "at most", 5, " s");
      judge(`Back after a restart, from ready (${name})`, (ours.backMs ?? Number.NaN) / 1000, "at most", 5, " s");
    }
  }
}
