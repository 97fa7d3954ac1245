// Unsaved work belongs to the page: a reload loses it, whichever tab knew of it and whether or not that has stopped.
import { attempt, keep } from "./guard.ts";

const checks = new Set<() => boolean>();
let typed = false;

function noteTyping() {
  typed = true;
}

/** Doubt counts as unsaved: a callback that throws or, where the app gave none, anything that the user typed. */
export const isAnyUnsaved = () =>
  checks.size > 0 ? [...checks].some((check) => attempt(() => !check()) !== true) : typed;

export function watchUnsaved() {
  addEventListener("input", noteTyping, true);
  return { add: (check: () => boolean) => keep(checks, () => check()), any: isAnyUnsaved };
}
