// What is reported of a page, cut to the server's limits.
import { maxLabels, maxNameLength, maxTextLength } from "@tabwatch/protocol/constants";
import { attempt, warn } from "../base/errors.ts";
import type { Labels, Options } from "../base/types.ts";

export const shortText = (value: unknown) => String(value).slice(0, maxNameLength);

export function cleanLabels(labels: Labels | undefined) {
  const entries = Object.entries(labels ?? {}).filter(([, value]) => value != null);
  if (entries.length > maxLabels) warn(`labels over the limit maxLabels (${maxLabels}) are left out`);
  return Object.fromEntries(entries.slice(0, maxLabels).map((entry) => entry.map(shortText))) as Record<string, string>;
}

/** A `scrubUrl` that fails reveals nothing. */
export const urlCleaner = (scrub: Options["scrubUrl"]) => (url: string) => {
  const bare = url.replace(/[?#].*/s, "").replace(/\/\/[^/]*@/, "//");
  return attempt(() => (scrub ? scrub(bare) : bare).slice(0, maxTextLength)) ?? "";
};

/** Undefined for a bare `host:port`, which would resolve to a path on the page's own site. */
export function serverUrl(given: string | URL) {
  const text = `${given}`.trim();
  const { origin, pathname } = new URL(text, location.href);
  return /^(https?:\/)?\//i.test(text) ? origin + pathname.replace(/\/+$/, "") : undefined;
}

/** A short hash of the page's path, so that a move shows even where `scrubUrl` hides it. */
export function currentPlace() {
  let hash = 0x811c9dc5;
  for (const char of location.origin + location.pathname) hash = Math.imul(hash ^ char.charCodeAt(0), 0x01000193);
  return (hash >>> 0).toString(36);
}
