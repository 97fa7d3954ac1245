import { bugs } from "./bugs.ts";

export function tryToCatch(name: string, from: number, seeds: number) {
  const child = [process.execPath, `${import.meta.dir}/child.ts`, name, `${from}`, `${seeds}`];
  const { success, stdout, stderr } = Bun.spawnSync(child);
  return { caught: success, how: `${stdout}${stderr}`.trim() };
}

/** Returns whether every bug was caught. */
export function catchPlanted(from: number, seeds: number) {
  const names = Object.keys(bugs);
  const missed = names.filter((name) => {
    const { caught, how } = tryToCatch(name, from, seeds);
    console.log(`${caught ? "Caught" : "MISSED"}: ${name}\n  ${how}`);
    return !caught;
  });
  console.log(`${names.length - missed.length} caught, ${missed.length} missed`);
  return missed.length === 0;
}
