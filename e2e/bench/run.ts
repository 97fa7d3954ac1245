// `npm run bench [-- part…]`: prints the tables of docs/performance.md.
import { cpus, loadavg } from "node:os";
import { Argument, Command, InvalidArgumentError } from "commander";
import { ensurePrograms } from "../../scripts/programs.ts";
import { startCluster } from "../support/postgres.ts";
import { benchChurn } from "./churn.ts";
import { benchHistory } from "./history.ts";
import { benchIdlePage } from "./idle-page.ts";
import { benchJournal } from "./journal.ts";
import { heading, row, targets } from "./report.ts";
import { benchTabs } from "./tabs.ts";

const parts = { tabs: benchTabs, journal: benchJournal, history: benchHistory, page: benchIdlePage, churn: benchChurn };

function minutes(text: string) {
  if (!/^[1-9]\d{0,2}$/.test(text.trim())) throw new InvalidArgumentError("It must be from 1 to 999.");
  return Number(text);
}

const command = new Command("npm run bench --")
  .addArgument(new Argument("[parts...]").choices(Object.keys(parts)).default(Object.keys(parts), "all"))
  .option("--minutes <count>", "how long the churn lasts", minutes, 30)
  .parse();

ensurePrograms();
console.log(
  `${cpus().length} cores (${cpus()[0]?.model}), Bun ${Bun.version}, load average ${loadavg()[0]?.toFixed(1)}`,
);
for (const name of command.processedArgs[0]) {
  await using cluster = await startCluster();
  await parts[name](cluster, command.opts().minutes);
}
heading("Targets", "Measure", "Result", "Target", "");
for (const { measure, result, target, met } of targets) row(measure, result, target, met ? "met" : "**missed**");
process.exit(targets.every(({ met }) => met) ? 0 : 1);
