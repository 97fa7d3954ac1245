import { attempt, keep, listen } from "./guard.ts";

/** Doubt counts as unsaved: a callback that throws or, where the app gave none, anything that the user typed. */
export function watchUnsaved(signal: AbortSignal) {
  const checks = new Set<() => boolean>();
  let typed = false;
  listen(signal, "input", () => {
    typed = true;
  });
  return {
    add: (check: () => boolean) => keep(checks, () => check()),
    any: () => (checks.size > 0 ? [...checks].some((check) => attempt(() => !check()) !== true) : typed),
  };
}
