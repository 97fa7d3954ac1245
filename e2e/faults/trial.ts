// One rig under traffic, through a list of faults, and then audited.

import { stallMs } from "@tabwatch/protocol";
import type { Replica } from "../support/replica.ts";
import { audit, readJournal } from "./audit.ts";
import { readCommands } from "./command-audit.ts";
import { type FaultKind, faults } from "./faults.ts";
import { type RigOptions, startRig } from "./rig.ts";
import { startTraffic } from "./traffic.ts";

/** How often the next fault strikes while tabs are still on their way back from the last, and shards still move. */
const hurriedShare = 0.25;

/** The seed fixes the faults and their lengths. The processes' own timing is left to chance. */
export function seeded(seed: string) {
  let draws = 0;
  return (least: number, most: number) => least + ((most - least) * Bun.hash.xxHash32(`${seed} ${draws++}`)) / 2 ** 32;
}

/** The tabs and all wires run in this process, so its stalls are real silence, which the story must show. */
function watchStalls() {
  const lines: string[] = [];
  let ranAt = Date.now();
  const timer = setInterval(() => {
    const forMs = Date.now() - ranAt;
    if (forMs > stallMs) lines.push(`${new Date(ranAt).toISOString()} THE RIG STALLED for ${forMs} ms`);
    ranAt += forMs;
  }, 100);
  return { lines, [Symbol.dispose]: () => clearInterval(timer) };
}

export type Trial = RigOptions & { seed: string; kinds: FaultKind[]; signal?: AbortSignal };

export async function runTrial({ seed, kinds, signal, ...options }: Trial) {
  const between = seeded(seed);
  const pick = (replicas: Replica[]) => replicas[Math.floor(between(0, replicas.length))] as Replica;
  await using rig = await startRig(options);
  using traffic = await startTraffic(rig, seeded(`${seed} traffic`));
  const problems: string[] = [];
  const struck: string[] = [];
  using stalls = watchStalls();
  const failed = (error: unknown) => problems.push(`after ${struck.at(-1)}: ${error}`);

  try {
    for (const kind of kinds) {
      signal?.throwIfAborted();
      if (between(0, 1) > hurriedShare) await Promise.all([traffic.untilFlowing(), rig.untilEven()]);
      await Bun.sleep(between(0, 500));
      const writer = pick(await rig.untilWhole());
      const standby = pick(rig.replicas.filter((replica) => replica !== writer));
      struck.push(`${new Date().toISOString()} FAULT ${kind} [replica${rig.replicas.indexOf(writer) + 1}]`);
      await faults[kind]({ rig, writer, standby, between });
    }
    await rig.untilWhole();
    await traffic.untilFlowing();
  } catch (error) {
    failed(error);
    rig.database.thaw();
    for (const { process } of rig.replicas) process.signalTree("SIGCONT");
  }

  await traffic.finish().catch(failed);
  const journal = await readJournal(rig.database);
  await traffic.untilRead(journal).catch(failed);
  const commands = await readCommands(rig.database);
  problems.push(...audit({ ...traffic, journal, commands, writers: rig.writers }));

  const printed = rig.replicas.flatMap(({ output }, index) =>
    output
      .split("\n")
      .flatMap((line) => (line ? `${line.replace(/^\{"time":"(.*?)",/, "$1 {")} [replica${index + 1}]` : [])),
  );
  // The server dates every line that it means to print.
  const unmeant = printed.filter((line) => line.includes("Internal error") || !/^\d{4}-/.test(line));
  problems.push(...unmeant.map((line) => `log: ${line}`));
  return {
    problems,
    journal,
    commands,
    told: traffic.told,
    struck: struck.length,
    story: [...struck, ...stalls.lines, ...printed].sort(),
  };
}
