// `npm test`: installs the programs that the tests need, runs the suites and prints their sum.
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ensurePrograms } from "./programs.ts";
import { type Tally, tally } from "./tally.ts";

async function runSuite(args: (reportPath: string) => string[]): Promise<Tally> {
  const folder = mkdtempSync(join(tmpdir(), "tabwatch-report-"));
  const reportPath = join(folder, "junit.xml");
  const exitCode = await Bun.spawn([process.execPath, ...args(reportPath)], {
    env: { ...process.env, PLAYWRIGHT_JUNIT_OUTPUT_FILE: reportPath },
    stdio: ["ignore", "inherit", "inherit"],
  }).exited;
  const report = existsSync(reportPath) ? readFileSync(reportPath, "utf8") : "";
  rmSync(folder, { recursive: true });
  return tally(report, exitCode);
}

function finish({ passed, failed }: Tally): never {
  console.log(`${passed} passed, ${failed} failed`);
  process.exit(failed === 0 ? 0 : 1);
}

try {
  ensurePrograms();
} catch (error) {
  console.error((error as Error).message);
  finish({ passed: 0, failed: 1 });
}

// These files mostly wait for processes, so more can run at once than there are cores.
// Too many servers starting together would starve a writer of its lease.
const unit = await runSuite((reportPath) => [
  "test",
  "--parallel=3",
  "--max-concurrency=4",
  "--reporter=junit",
  `--reporter-outfile=${reportPath}`,
]);
const playwright = ["node_modules/@playwright/test/cli.js", "test", "--reporter=list,junit"];
const suites = [
  unit,
  await runSuite(() => [...playwright, "--project=paired", "--workers=2"]),
  await runSuite(() => [...playwright, "--project=alone"]),
];
const sum = (count: keyof Tally) => suites.reduce((total, suite) => total + suite[count], 0);
finish({ passed: sum("passed"), failed: sum("failed") });
