// The page's side of being ended. It has the last word, unless the end is forced.
import type { EndObjection, ServerFrame } from "@tabwatch/protocol";
import { endHandlersMs, endMs } from "@tabwatch/protocol/constants";
import { now } from "../backoff.ts";
import { attempt, listen } from "../page/guard.ts";
import type { End } from "../types.ts";
import type { Host } from "./contract.ts";

/** Covers the page, which most browsers will not let close itself. Escape uncovers it only once it has ended. */
function showNotice(ended: AbortSignal) {
  const notice = document.createElement("dialog");
  notice.textContent = "This tab has been ended. You can close it, or reload it to start again.";
  notice.style.cssText = "font:1rem system-ui;margin:auto;padding:2rem;border:1px solid;border-radius:.5rem;outline:0";
  document.documentElement.append(notice);
  notice.showModal();
  const ignore = (event: Event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  listen(ended, "keydown", ignore);
}

export function createEnding(host: Host, objection: () => EndObjection | undefined) {
  const send = (frame: object) => host.post({ t: "send", text: JSON.stringify(frame) });
  let underWay = false;
  let accepted = { n: 0, at: -Infinity };

  async function end({ reason, force }: End) {
    underWay = true;
    const alone = host.beginEnd();
    const ended = new AbortController();
    // First, since nothing would save what is typed while the handlers run.
    if (alone) attempt(() => showNotice(ended.signal));
    const patience = new Promise((resolve) => setTimeout(resolve, endHandlersMs));
    await Promise.race([Promise.allSettled(host.fire("end", { reason, force })), patience]);
    host.finishEnd();
    ended.abort();
    // Gives the acknowledgement a moment to leave.
    if (alone) setTimeout(() => attempt(() => window.close()), 100);
  }

  return {
    receive(frame: ServerFrame) {
      if (underWay || (frame.t !== "end-offer" && frame.t !== "end")) return;
      const { n } = frame;
      if (frame.t === "end-offer") {
        accepted = { n, at: now() };
        return send({ t: "end-answer", n, declined: objection() });
      }
      const late = accepted.n !== n || now() - accepted.at > endMs;
      const declined = frame.force ? undefined : (objection() ?? (late ? "late" : undefined));
      if (declined) send({ t: "end-answer", n, declined });
      else void end(frame);
    },
  };
}
