// Tabs, rooms, commands and feed readers come and go, and the server's memory must not grow with them.
import { createClient } from "@tabwatch/api";
import { lingerMs } from "@tabwatch/protocol";
import type { Cluster } from "../support/postgres.ts";
import { ADMIN_KEY } from "../support/server.ts";
import { Fleet } from "./fleet.ts";
import { heading, judge, row } from "./report.ts";
import { startTabwatch } from "./stage.ts";
import { quantile, rssBytes } from "./usage.ts";

const visitsPerSecond = 30;
const stayMs = 20_000;
const periods = 6;

export async function benchChurn(cluster: Cluster, minutes: number) {
  await using server = await startTabwatch(cluster);
  using fleet = new Fleet(server.url);
  const api = createClient({ url: server.url, key: ADMIN_KEY });
  const done = { tabs: 0, commands: 0, readers: 0, errors: 0 };

  async function visit(index: number) {
    const room = `churn-${index >> 1}`;
    const tab = await fleet.add(room);
    tab.onFrame = ({ t, id }) => {
      if (t === "welcome") tab.send({ t: "handlers", handlers: [{ name: "echo" }], started: [] });
      if (t === "offer") tab.send({ t: "accept", id });
      if (t === "go") tab.send({ t: "result", id, value: index });
    };
    tab.connect();
    await Bun.sleep(stayMs / 2);
    const { value } = await api.runCommand(room, { name: "echo", tab: tab.hello.tab as string });
    done[value === index ? "commands" : "errors"]++;
    tab.send({ t: "emit", n: 1, name: "saved", data: index });
    if (index % 10 === 0) {
      await api.putHolder(room, "visitor", { ttlMs: 1000 });
      await Array.fromAsync(api.feed({ room }, { signal: AbortSignal.timeout(stayMs / 4) }));
      done.readers++;
    }
    await Bun.sleep(Math.random() * stayMs);
    if (index % 3 > 0) tab.send({ t: "goodbye", cause: "goodbye" });
    tab.close();
    done.tabs++;
  }

  const samples: number[] = [];
  const visits = new Set<Promise<unknown>>();
  for (let second = 0; second < minutes * 60; second++) {
    for (let count = 0; count < visitsPerSecond; count++) {
      const visiting = visit(second * visitsPerSecond + count).catch(() => done.errors++);
      visits.add(visiting);
      void visiting.then(() => visits.delete(visiting));
    }
    await Bun.sleep(1000);
    samples.push(rssBytes(server.process.pid) / 1e6);
  }
  await Promise.all(visits);
  // A gone tab lingers, and then its room does.
  await Bun.sleep(2 * lingerMs + 10_000);
  const metrics = await (await server.api.request("GET", "/metrics")).text();
  const rooms = Number(/^tabwatch_rooms_in_memory (\d+)/m.exec(metrics)?.[1]);

  const size = samples.length / periods;
  const medians = Array.from({ length: periods }, (_, at) => quantile(samples.slice(at * size, (at + 1) * size), 0.5));
  heading("Churn", "Up to minute", ...medians.map((_, at) => `${((at + 1) * minutes) / periods}`));
  row("Median RSS, MB", ...medians.map((mb) => mb.toFixed(0)));
  console.log(`\n${done.tabs} tabs, ${done.commands} commands, ${done.readers} readers, ${done.errors} errors`);
  judge(
    `RSS at the end of ${minutes} minutes of churn, to that after warm-up`,
    medians.at(-1) / medians[1],
    "at most",
    1.05,
    "x",
  );
  judge("Rooms, with their tabs, left in memory after it", rooms, "at most", 0);
  judge("Commands that failed during it", done.errors, "at most", 0);
}
