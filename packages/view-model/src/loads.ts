// How a load began and ended, in words. A newer server may know values that this does not.
import type { Navigation, TabLoadView } from "@tabwatch/api";

const causes: Record<string, string> = {
  oom: "out of memory",
  unresponsive: "killed for not responding",
  reported: "reported by the browser",
  probable: "probable, not confirmed",
  "while-hidden": "while hidden",
  "while-hung": "while hung",
  discarded: "discarded to save memory",
  unobserved: "its end was not seen",
  goodbye: "the page said goodbye",
  cached: "kept for Back and Forward",
  disconnected: "disconnected",
  reaped: "nobody held it",
  closed: "by an operator",
  "room-ended": "with its room",
  yielded: "gave way to another tab",
  "not-returned": "not back since a server restart",
  silent: "its beats stopped",
  dialog: "a dialog is open",
};

/** To follow a state, as in "crashed: out of memory". */
export const causeInWords = (cause: string) => causes[cause] ?? cause;

const navigations: Record<Navigation, [began: string, gaveWay: string]> = {
  navigate: ["navigation", "navigated away"],
  reload: ["reload", "reloaded"],
  "back-forward": ["back or forward", "went back or forward"],
  "same-page": ["same page again", "gave way to an open page"],
  duplicate: ["duplicated tab", "gave way to the next load"],
};

/** Null where the page did not say. */
export const beginningOf = (navigation: Navigation | null) => (navigation && navigations[navigation]?.[0]) ?? null;

type Ending = Pick<TabLoadView, "state" | "cause" | "followedBy" | "hung">;

/** What there is to say of a load's end besides its `state`. */
export function endingOf({ state, cause, followedBy, hung }: Ending) {
  const gaveWay = (followedBy && navigations[followedBy]?.[1]) ?? "gave way to the next load";
  const hadHung = hung && state !== "hung" && cause !== "while-hung";
  return [state ? cause && causeInWords(cause) : gaveWay, hadHung && "had hung"].filter(Boolean).join("; ");
}

export const loadTitle = ({ number }: Pick<TabLoadView, "number">) => (number ? `Load ${number}` : "Earlier load");
