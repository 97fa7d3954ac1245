import { test } from "@playwright/test";

/** Runs independent cases at once, each as a step with a room of its own, and reports every one that fails. */
export async function allAtOnce(cases: Record<string, (room: string) => Promise<void>>) {
  const failures: string[] = [];
  await Promise.all(
    Object.entries(cases).map(([name, run], index) =>
      test.step(name, () => run(`case-${index}`)).catch((error) => failures.push(`${name}: ${error.stack}`)),
    ),
  );
  if (failures.length > 0) throw new Error(failures.join("\n\n"));
}
