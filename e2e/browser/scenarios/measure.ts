// `npm run measure [-- --runs 20 --browser firefox,webkit --only crash]`: prints the table of docs/accuracy.md.
import { parseArgs } from "node:util";
import { ensurePrograms } from "../../../scripts/programs.ts";
import type { BrowserName } from "../../support/browser/index.ts";
import { startCluster } from "../../support/postgres.ts";
import { play } from "./play.ts";
import { scenariosFor } from "./row.ts";
import type { Result, Scenario } from "./run.ts";
import { rows } from "./table.ts";

const { values: options } = parseArgs({
  options: {
    runs: { type: "string", default: "20" },
    browser: { type: "string", default: "" },
    only: { type: "string", default: "" },
  },
});
const runs = Number(options.runs);
const titles: Record<BrowserName, string> = { chromium: "Chromium", firefox: "Firefox", webkit: "WebKit" };
const named = new Set(options.browser.toLowerCase().match(/[^\s,]+/g) ?? Object.keys(titles));
const browsers = (Object.keys(titles) as BrowserName[]).filter((name) => named.has(name));
const chosen = rows.filter(({ what }) => new RegExp(options.only, "i").test(what));
if (!Number.isInteger(runs) || runs < 1 || browsers.length < named.size || chosen.length === 0) {
  console.error(
    "--runs takes a count, --browser any of chromium,firefox,webkit, and --only a pattern that some row matches.",
  );
  process.exit(2);
}

const results: Result[] = [];
const seconds = (ms?: number) => (ms === undefined ? "" : (ms / 1000).toFixed(2));

function cell({ what, browser, verdict, withinMs }: Scenario) {
  const all = results.filter(({ scenario }) => scenario.what === what && scenario.browser === browser);
  const right = all.filter(({ fault }) => !fault);
  const times = right.flatMap(({ tookMs }) => tookMs ?? []).sort((a, b) => a - b);
  const verdicts = verdict.split("|").map((name, _, { length }) => {
    const count = right.filter((result) => result.verdict === name).length;
    return `\`${name}\`${length > 1 ? ` (${count})` : ""}`;
  });
  const took = times.length > 0 ? ` ${seconds(times[times.length >> 1])}/${seconds(times.at(-1))}` : "";
  const wrong = right.length < all.length ? `, ${all.length - right.length} wrong` : "";
  if (all.length === 0) return "";
  return `${withinMs === undefined ? "stays " : ""}${verdicts.join(" or ")}${took}${wrong}`;
}

function finish() {
  console.log(`| What happens | ${browsers.map((name) => titles[name]).join(" | ")} |`);
  console.log(`|---|${"---|".repeat(browsers.length)}`);
  for (const what of new Set(chosen.map((row) => row.what))) {
    const same = chosen.filter((row) => row.what === what);
    console.log(`| ${what} | ${browsers.map((name) => scenariosFor(same, name).map(cell).join()).join(" | ")} |`);
  }
  const late = results.filter(({ tookMs, scenario }) => tookMs > scenario.withinMs).length;
  const missed = results.filter(({ fault }) => fault).length;
  console.log(
    `\n${results.length} runs in ${Math.round(performance.now() / 1000)} s, of which ${missed} missed and ${late} were late.`,
  );
  return missed === 0 ? 0 : 1;
}

function report(result: Result) {
  const { scenario, fault } = result;
  if (fault) console.error(`${scenario.browser}: ${scenario.what}: ${fault}`);
  if (results.push(result) % 100 === 0)
    console.error(`${results.length} runs in ${Math.round(performance.now() / 1000)} s`);
}

ensurePrograms();
{
  await using cluster = await startCluster();
  const runsOf = ({ slow }: Scenario) => (slow ? 1 : runs);
  const played = browsers.map((browser) =>
    play({ cluster, browser, scenarios: scenariosFor(chosen, browser), runsOf, lanes: 16, report }),
  );
  // Ctrl+C still prints what was measured.
  const interrupted = new Promise((resolve) => process.once("SIGINT", resolve));
  await Promise.race([Promise.all(played), interrupted]).catch((error) => {
    console.error(`The measurement broke off: ${error.message}`);
    process.exitCode = 1;
  });
  process.exitCode = finish() || process.exitCode;
}
process.exit();
