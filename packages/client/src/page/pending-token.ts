// Until its token is in, a page that was given no room may be the next load of any tab that has just left its place.

import { attempt } from "../base/errors.ts";
import { tabsJustLeft } from "./identity.ts";
import { listen } from "./listen.ts";
import { shared } from "./shared.ts";
import { sendBeacon } from "./signals.ts";

/** Asks those tabs to wait, and gives a function to call once the page has begun its load, or never will. */
export function askTabsToWait(server: string) {
  const page = shared("waiting", () => ({ connects: 0, dismissals: [] as (() => void)[] }));
  const waiting = new AbortController();
  page.connects++;
  for (const { roomUrl, identity, before, isFollowed } of attempt(() => tabsJustLeft(server)) ?? []) {
    sendBeacon(roomUrl, { t: "wait", ...identity, before });
    page.dismissals.push(() => isFollowed() || sendBeacon(roomUrl, { t: "goodbye", cause: "goodbye", ...identity }));
  }

  function finish() {
    if (waiting.signal.aborted) return;
    waiting.abort();
    // Another `connect` in the page may still turn out to be for one of them.
    if (--page.connects === 0) for (const dismiss of page.dismissals.splice(0)) dismiss();
  }
  listen(waiting.signal, "pagehide", finish);
  return finish;
}
