import { expect, test } from "bun:test";

// Bun warns only once in a process.
test.each([
  'import { sleep, systemClock } from "./clock.ts"; await sleep(systemClock, -0.001)',
  'import { withTimeout } from "@tabwatch/protocol"; await withTimeout(new Promise(() => {}), -0.001)',
])("a deadline that has just passed prints no warning: %s", async (program) => {
  const { stderr } = await Bun.$`${process.execPath} -e ${program}`.cwd(import.meta.dirname).quiet();
  expect(`${stderr}`).toBe("");
});
