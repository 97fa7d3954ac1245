import { dom, later, soon } from "../base/builtins.ts";
import { attempt } from "../base/errors.ts";
import { listen, onRewrite } from "./listen.ts";

/**
 * Chromium fires no `pagehide` at a page that is closed before its `load`, or while `document.open()` has left it open.
 * An empty frame in it does get one, so the page has such a frame until it has loaded.
 */
export function watchEarlyClose(signal: AbortSignal, closed: () => void) {
  let holder: Element | undefined;

  function addFrame() {
    const host = dom.createElement("div");
    // In a shadow tree, it is not among the page's `frames`.
    const frame = host.attachShadow({ mode: "closed" }).appendChild(dom.createElement("iframe"));
    dom.head.append(host);
    // It also gets one as a script removes it, which shows once that script has ended.
    const hide = ({ persisted }: PageTransitionEvent) => persisted || soon(() => host.isConnected && closed());
    listen(signal, "pagehide", hide, frame.contentWindow as Window);
    return host;
  }

  function update() {
    if (signal.aborted || dom.readyState === "complete") holder?.remove();
    else if (!holder?.isConnected) holder = attempt(addFrame);
  }

  update();
  onRewrite(signal, update);
  listen(signal, "readystatechange", update);
  listen(undefined, "abort", () => later(0, update), signal);
}
