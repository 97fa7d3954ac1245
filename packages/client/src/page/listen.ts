import { dom } from "../base/builtins.ts";
import { addTo, attempt } from "../base/errors.ts";
import { outsideZone } from "../base/zone.ts";

/** A page may have a global `addEventListener` of its own. zone.js would add nothing that it believes is still there. */
function nativeAdd() {
  const methods = EventTarget.prototype as EventTarget & { __zone_symbol__addEventListener?: typeof addEventListener };
  return (methods.__zone_symbol__addEventListener ?? methods.addEventListener) as EventTarget["addEventListener"];
}

const afterRewrite = new Set<() => void>();
let observer: MutationObserver | undefined;

/** `document.open()` fires no event. It replaces the root, though, and observers outlive it. */
export function onRewrite(signal: AbortSignal | undefined, action: () => void) {
  const undo = addTo(afterRewrite, action);
  if (signal) nativeAdd().call(signal, "abort", undo);
  observer ??= outsideZone(() => new MutationObserver(() => [...afterRewrite].map(attempt)));
  observer.observe(document, { childList: true });
}

/** Listens until the signal aborts. In the capture phase, so that the page cannot stop the event first. */
export function listen<Happening extends Event>(
  signal: AbortSignal | undefined,
  type: string,
  handle: (event: Happening) => void,
  target: EventTarget = window,
) {
  if (signal?.aborted) return;
  const listener = (event: Event) => attempt(() => handle(event as Happening));
  const add = () => void attempt(() => nativeAdd().call(target, type, listener, { signal, capture: true }));
  add();
  // `document.open()` erases the listeners of the window.
  if (target === window) onRewrite(signal, add);
}

/** Gives a function that starts listening, or moves the listener behind all that were added since. */
export function listenLast<Happening extends Event>(
  signal: AbortSignal,
  type: string,
  handle: (event: Happening) => void,
) {
  let place: AbortController | undefined;
  nativeAdd().call(signal, "abort", () => place?.abort());
  return () => {
    if (signal.aborted) return;
    place?.abort();
    place = new AbortController();
    nativeAdd().call(window, type, (event) => attempt(() => handle(event as Happening)), { signal: place.signal });
  };
}

/** Resolves once the parser has reached the page's end. */
export async function untilParsed() {
  const waiting = new AbortController();
  if (dom.readyState === "loading") await new Promise((parsed) => listen(waiting.signal, "DOMContentLoaded", parsed));
  waiting.abort();
}
