import { expect, test } from "bun:test";
import { tally } from "./tally.ts";

const report = (totals) => `<?xml version="1.0"?>\n<testsuites name="" ${totals}><testsuite tests="1" failures="1"/>`;

test.each([
  ["a clean run", report('tests="3" failures="0" skipped="0"'), 0, { passed: 3, failed: 0 }],
  ["failures and errors", report('tests="5" failures="1" errors="2"'), 1, { passed: 2, failed: 3 }],
  ["a skipped test", report('tests="3" failures="0" skipped="1"'), 0, { passed: 2, failed: 1 }],
  ["an error between tests", report('tests="3" failures="0"'), 1, { passed: 3, failed: 1 }],
  ["a runner that crashed", "", 139, { passed: 0, failed: 1 }],
  ["a runner that a test made exit 0", "", 0, { passed: 0, failed: 1 }],
])("counts %s", (_, text, exitCode, expected) => {
  expect(tally(text, exitCode)).toEqual(expected);
});
