// Unsaved work belongs to the page: a reload loses it, whichever tab knew of it and whether or not that has stopped.

import { dom, later } from "../base/builtins.ts";
import { addTo, attempt } from "../base/errors.ts";
import { listen } from "./listen.ts";
import { shared } from "./shared.ts";

const page = () => shared("unsaved", () => ({ checks: new Set<() => boolean>(), typed: false, watching: false }));

function noteTyping() {
  page().typed = true;
}

/** What is typed in a frame cannot be seen from here. */
function noteFrame() {
  let focused = dom.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  if (focused?.localName === "iframe") noteTyping();
}

/** For the time before the first `connect`: a user has been here, and something that can be typed in has text. */
const mayHaveTyped = () =>
  navigator.userActivation?.hasBeenActive !== false &&
  [...dom.querySelectorAll<HTMLInputElement>(":read-write")].some((field) => field.value ?? field.textContent);

/** Doubt counts as unsaved: a callback that throws or, where the app gave none, anything that the user typed. */
export function isAnyUnsaved() {
  attempt(noteFrame);
  const { checks, typed } = page();
  return checks.size > 0 ? [...checks].some((check) => attempt(() => !check()) !== true) : typed;
}

export const addUnsavedCheck = (check: () => boolean) => addTo(page().checks, () => check());

export function watchTyping() {
  if (page().watching) return;
  Object.assign(page(), { watching: true, typed: attempt(mayHaveTyped) ?? true });
  // Rich editors cancel the others and make the change themselves, with no `input`.
  for (const type of ["input", "beforeinput", "paste", "drop"]) listen(undefined, type, noteTyping);
  listen(undefined, "blur", () => later(0, () => attempt(noteFrame)));
}
