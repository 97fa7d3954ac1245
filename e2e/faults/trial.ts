// One rig under traffic, through a list of faults, and then audited.

import type { Replica } from "../support/replica.ts";
import { audit, readJournal } from "./audit.ts";
import { readCommands } from "./command-audit.ts";
import { type FaultKind, faults } from "./faults.ts";
import { type RigOptions, startRig } from "./rig.ts";
import { startTraffic } from "./traffic.ts";

/** How often the next fault strikes while tabs are still on their way back from the last. */
const hurriedShare = 0.25;

/** The seed fixes the faults and their lengths. The processes' own timing is left to chance. */
export function seeded(seed: string) {
  let draws = 0;
  return (least: number, most: number) => least + ((most - least) * Bun.hash.xxHash32(`${seed} ${draws++}`)) / 2 ** 32;
}

export type Trial = RigOptions & { seed: string; kinds: FaultKind[]; signal?: AbortSignal };

export async function runTrial({ seed, kinds, signal, ...options }: Trial) {
  const between = seeded(seed);
  await using rig = await startRig(options);
  using traffic = await startTraffic(rig.url, seeded(`${seed} traffic`));
  const problems: string[] = [];
  const struck: string[] = [];
  const failed = (error: unknown) => problems.push(`after ${struck.at(-1)}: ${error}`);

  try {
    for (const kind of kinds) {
      signal?.throwIfAborted();
      if (between(0, 1) > hurriedShare) await traffic.untilFlowing();
      await Bun.sleep(between(0, 500));
      const { writer, standbys } = await rig.untilWhole();
      const standby = standbys[Math.floor(between(0, standbys.length))] as Replica;
      struck.push(`${new Date().toISOString()} FAULT ${kind}`);
      await faults[kind]({ rig, writer, standby, between });
    }
    await rig.untilWhole();
    await traffic.untilFlowing();
  } catch (error) {
    failed(error);
    rig.database.thaw();
  }

  await traffic.finish().catch(failed);
  const journal = await readJournal(rig.database);
  await traffic.untilRead(journal.at(-1)?.seq ?? 0).catch(failed);
  const commands = await readCommands(rig.database);
  problems.push(...audit({ ...traffic, journal, commands }));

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
    story: [...struck, ...printed].sort(),
  };
}
