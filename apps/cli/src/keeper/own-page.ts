// One tab that the keeper opened, through DevTools.
import { uuid } from "@tabwatch/protocol";
import { z } from "zod";
import { type DevTools, type DevToolsEvent, inTime } from "./devtools.ts";
import type { Page } from "./model.ts";

/** A page that takes longer is silent for this round. */
const probeMs = 300;
const closeMs = 5000;

export const blank = "about:blank";

const probed = z.object({
  ids: z.object({ tab: uuid, load: uuid, over: z.boolean() }).nullable(),
  unloaded: z.boolean(),
  httpStatus: z.number(),
  touched: z.boolean(),
  opaque: z.boolean(),
});

/** Reads the SDK's record in sessionStorage, and leaves its secret there. The top frame's key sorts first. */
const probeScript = (room: string) => `(() => {
  let ids = null, opaque = window.length > 0;
  try {
    const mine = (key) => key.startsWith("tabwatch ") && key.includes(${JSON.stringify(`/api/rooms/${encodeURIComponent(room)} `)});
    const [key] = Object.keys(sessionStorage).filter(mine).sort();
    const stored = key && JSON.parse(sessionStorage.getItem(key));
    if (stored) ids = { tab: stored.tab, ...stored.loads.at(-1) };
  } catch {
    opaque = true;
  }
  return {
    ids,
    opaque,
    unloaded: location.protocol === "chrome-error:",
    httpStatus: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
    touched: navigator.userActivation.hasBeenActive,
  };
})()`;

/** The SDK captures on the window. An app's ordinary listeners there do not hear what is aimed at the document. */
const eventsScript = (events: Record<string, object>) => `(function tell(frame) {
  try {
    for (const [type, fields] of Object.entries(${JSON.stringify(events)}))
      frame.document.dispatchEvent(Object.assign(new Event(type), fields));
  } catch {}
  for (let index = 0; index < frame.length; index++) tell(frame[index]);
})(window)`;

/** As for a reload, whose next load the server waits longer for. */
const goodbyeScript = eventsScript({ pageswap: { activation: { navigationType: "reload" } }, pagehide: {} });
const rejoinScript = eventsScript({ pageshow: { persisted: true } });

const newDocument = { load: null, unloaded: false, httpStatus: 0, touched: false, opaque: false, objects: false };

export type Crash = { tab: string; load: string; cause: "reported" | "oom" };

export class OwnPage {
  readonly seen: Page;
  sessionId: string | undefined;
  readonly #devtools: DevTools;
  readonly #destroyed = Promise.withResolvers<void>();
  #probe: Promise<void> | null = null;
  #loadIsOver = false;
  #onNewDocument = () => {};

  constructor(devtools: DevTools, target: string, tab: string | null) {
    this.#devtools = devtools;
    this.seen = { target, tab, condition: "silent", ...newDocument };
  }

  async attach({ adopted }: { adopted: boolean }) {
    this.seen.touched = adopted;
    const target = { targetId: this.seen.target, flatten: true };
    ({ sessionId: this.sessionId } = await this.#devtools.call<{ sessionId: string }>("Target.attachToTarget", target));
    // It tells of a crash that happened while no keeper ran.
    if (adopted) this.#tell("Inspector.enable");
    this.#tell("Page.enable");
  }

  hear({ method, params }: DevToolsEvent) {
    const { seen } = this;
    if (method === "Page.frameNavigated" && !(params.frame as { parentId?: string }).parentId) {
      Object.assign(seen, newDocument);
      this.#onNewDocument();
    }
    if (method === "Page.javascriptDialogOpening") seen.objects = params.type === "beforeunload";
    if (method === "Page.javascriptDialogClosed") seen.objects = false;
    if (method === "Inspector.targetCrashed" && seen.condition !== "closed") {
      Object.assign(seen, { condition: "crashed", touched: false });
    }
    if (method === "Target.targetDestroyed") {
      seen.condition = "closed";
      this.#destroyed.resolve();
    }
  }

  /** Gives the load that died, if that is known for sure. */
  crashed(status?: unknown): Crash | null {
    const { tab, load } = this.seen;
    Object.assign(this.seen, newDocument, { condition: "crashed" });
    this.#probe = null;
    return tab && load && !this.#loadIsOver ? { tab, load, cause: status === "oom" ? "oom" : "reported" } : null;
  }

  /** A page that hangs is asked once, and not again until it has answered. */
  async probe(room: string) {
    if (this.#isDead()) return;
    this.seen.condition = "silent";
    this.#probe ??= this.#read(room)
      .catch(() => {})
      .finally(() => {
        this.#probe = null;
      });
    await inTime("a probe", this.#probe, probeMs).catch(() => {});
  }

  /** Starts to load the address into a page that has no document of the app, and does not wait for the site. */
  load(url: string) {
    this.#visit([url]);
  }

  /** By way of a blank page, or an address that differs only in its fragment would go to the stuck document. */
  reload(url: string, { condition, unloaded }: Page) {
    if (condition === "crashed" || unloaded) return this.load(url);
    this.#leaveRoom();
    // A navigation waits for the running script, which may never end.
    if (condition === "silent") this.#tell("Runtime.terminateExecution");
    this.#visit([blank, url]);
  }

  async close() {
    if (this.seen.condition === "closed") return;
    // It may be closing by itself.
    this.#devtools.send("Target.closeTarget", { targetId: this.seen.target }).catch(() => {});
    await inTime("a close", this.#destroyed.promise, closeMs);
  }

  /** The old document runs on until the next one commits, and would start a command that it cannot finish. */
  #leaveRoom() {
    this.#send("Runtime.evaluate", { expression: goodbyeScript }).then(
      // If it hangs again before it has gone, it must not pass for a page that its user took out of the room.
      () => Object.assign(this.seen, { touched: false }),
      () => {},
    );
  }

  #visit(urls: string[]) {
    Object.assign(this.seen, { condition: "silent", unloaded: false });
    const visitAll = async () => {
      for (const url of urls) {
        const { promise: shown, resolve } = Promise.withResolvers<void>();
        this.#onNewDocument = resolve;
        const { errorText } = await this.#send<{ errorText?: string }>("Page.navigate", { url });
        // Its user chose to stay, so it joins the room again.
        if (errorText && url === blank) this.#tell("Runtime.evaluate", { expression: rejoinScript });
        if (errorText) return;
        // The answer comes first, and until then the next address would still be compared with the old one.
        await shown;
      }
      // Back must not lead to a blank page.
      await this.#send("Page.resetNavigationHistory");
    };
    visitAll().catch(() => {});
  }

  async #read(room: string) {
    const params = { expression: probeScript(room), returnByValue: true, silent: true };
    const { result } = await this.#send<{ result: { value: unknown } }>("Runtime.evaluate", params);
    const { ids, ...facts } = probed.parse(result.value);
    if (this.#isDead()) return;
    Object.assign(this.seen, facts, { condition: "answers", tab: ids?.tab ?? this.seen.tab, load: ids?.load ?? null });
    this.#loadIsOver = ids?.over ?? false;
  }

  #isDead() {
    return this.seen.condition === "crashed" || this.seen.condition === "closed";
  }

  #send<Result>(method: string, params?: object) {
    return this.#devtools.send<Result>(method, params, this.sessionId);
  }

  #tell(method: string, params?: object) {
    this.#send(method, params).catch(() => {});
  }
}
