// Unsaved work belongs to the page: a reload loses it, whichever tab knew of it and whether or not that has stopped.
import { attempt, keep } from "./guard.ts";

const checks = new Set<() => boolean>();
let typed = false;
let watching = false;

function noteTyping() {
  typed = true;
}

/** What is typed in a frame cannot be seen from here. */
function noteFrame() {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  typed ||= focused?.localName === "iframe";
}

/** For the time before the first `connect`: a user has been here, and something that can be typed in has text. */
const mayHaveTyped = () =>
  navigator.userActivation?.hasBeenActive !== false &&
  Array.from(document.querySelectorAll<HTMLInputElement>(":read-write")).some(
    (field) => field.value ?? field.textContent,
  );

/** Doubt counts as unsaved: a callback that throws or, where the app gave none, anything that the user typed. */
export function isAnyUnsaved() {
  attempt(noteFrame);
  return checks.size > 0 ? [...checks].some((check) => attempt(() => !check()) !== true) : typed;
}

export const addUnsavedCheck = (check: () => boolean) => keep(checks, () => check());

export function watchTyping() {
  if (watching) return;
  watching = true;
  typed = attempt(mayHaveTyped) ?? true;
  // Rich editors cancel the others and make the change themselves, with no `input`.
  for (const type of ["input", "beforeinput", "paste", "drop"]) addEventListener(type, noteTyping, true);
  addEventListener("blur", () => setTimeout(attempt, 0, noteFrame));
}
