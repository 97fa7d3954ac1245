// A dialog blocks the main thread as a hang does, so the page says so just before one opens.
import { dom, later, now } from "../base/builtins.ts";
import { attempt } from "../base/errors.ts";
import { listen, listenLast } from "./listen.ts";
import { shared } from "./shared.ts";

type Watcher = (open: boolean) => void;

/** No person answers this fast. */
const instantMs = 50;
/** A loop of dialogs that the browser suppresses is a hang, so no more than this many are told in one task. */
const maxInstant = 3;
/** Firefox answers pings until "Leave site?" has opened, which can be a moment after `beforeunload`. */
const openingMs = 1000;

function wrapDialogs() {
  const watchers = new Set<Watcher>();
  const tell = (open: boolean) => watchers.forEach((watcher) => void attempt(() => watcher(open)));
  let instant = 0;
  function apply(show: () => unknown, self: unknown, args: unknown[]) {
    if (instant >= maxInstant) return Reflect.apply(show, self, args);
    tell(true);
    const openedAt = now();
    try {
      return Reflect.apply(show, self, args);
    } finally {
      tell(false);
      if (now() - openedAt < instantMs && instant++ === 0) later(0, () => (instant = 0));
    }
  }
  for (const name of ["alert", "confirm", "prompt"] as const) {
    // A page may have a global of its own by that name, which is no function.
    if (typeof window[name] === "function")
      attempt(() => Reflect.set(window, name, new Proxy(window[name], { apply })));
  }
  return watchers;
}

/** Gives a function to call at each ping. */
export function watchDialogs(signal: AbortSignal, watcher: Watcher) {
  const watchers = shared("dialogs", wrapDialogs);
  watchers.add(watcher);
  listen(undefined, "abort", () => watchers.delete(watcher), signal);

  const isChromium = dom.wasDiscarded !== undefined;
  let askedAt = Infinity;
  const mayAsk = () => navigator.userActivation?.hasBeenActive !== false;
  // Last, so that it sees whether any of the app's listeners objects, and takes none that hangs for a dialog.
  const moveLast = listenLast(signal, "beforeunload", (event: BeforeUnloadEvent) => {
    if (!mayAsk() || !(event.defaultPrevented || event.returnValue)) return;
    watcher(true);
    if (isChromium) later(0, () => watcher(false));
    else askedAt = now();
  });
  // Chromium calls a window's listeners in the order that they were added, and none that is added meanwhile.
  if (!isChromium) listen(signal, "beforeunload", moveLast);
  else if (window.navigation) listen(signal, "navigate", moveLast, window.navigation);
  return () => {
    if (isChromium && mayAsk()) moveLast();
    if (now() - askedAt < openingMs) return;
    askedAt = Infinity;
    watcher(false);
  };
}
