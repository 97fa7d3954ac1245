export type Tally = { passed: number; failed: number };

/**
 * Counts one runner's tests from its JUnit report. A skipped test counts as failed, and so does a runner
 * that ran nothing, left no report or exited badly with no test to blame.
 */
export function tally(report: string, exitCode: number): Tally {
  const totals = /<testsuites\b[^>]*>/.exec(report)?.[0] ?? "";
  const count = (name: string) => Number(new RegExp(` ${name}="(\\d+)"`).exec(totals)?.[1] ?? 0);
  const failed = count("failures") + count("errors") + count("skipped");
  const passed = Math.max(count("tests") - failed, 0);
  return { passed, failed: failed || Number(exitCode !== 0 || passed === 0) };
}
