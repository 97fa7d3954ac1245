// Runs the server's commands in the page, each at most once, and keeps each result until it is acknowledged.

import type { CommandError, CommandResult, Offer, ServerFrame } from "@tabwatch/protocol";
import { maxBlobBytes, maxTextLength, progressMs } from "@tabwatch/protocol/constants";
import { type Clock, toJson } from "../base/builtins.ts";
import { attempt, failure, withinLimit } from "../base/errors.ts";
import type { ToWorker } from "../base/messages.ts";
import type { Handler, Tab } from "../base/types.ts";

/** What commands need of their tab. */
export type CommandHost = {
  place(): string;
  post(message: ToWorker): void;
  busy: Tab["busy"];
  /** Sends a command's `Blob` result to the server. */
  upload(id: string, blob: Blob): Promise<void> | undefined;
  // The built-in `reload` needs these.
  isUnsaved(): boolean;
  fetchOwnPage(): Promise<{ problem?: string }>;
  reload(): void;
};

type Go = Extract<ServerFrame, { t: "go" }>;
type Run = { abort: AbortController; running: boolean; acknowledged?: () => void };

function describeError(thrown: unknown): CommandError {
  const { code, name, message } = Object(thrown);
  const text = (value: unknown, otherwise: string) =>
    attempt(() => `${value ?? otherwise}`.slice(0, maxTextLength)) ?? otherwise;
  const said = message ?? (Object(thrown).constructor === Object ? attempt(() => toJson(thrown)) : thrown);
  return { code: text(typeof code === "string" ? code : name, "Error"), message: text(said, "") };
}

/** A built-in has no `run` in `handlers`. */
export function createRunner({ now, later }: Clock, host: CommandHost, handlers: Map<string, { run?: Handler }>) {
  const { post, busy, isUnsaved } = host;
  let runs = new Map<string, Run>();

  const send = (frame: object, key?: string) => post({ t: "send", text: withinLimit(frame), key });

  const whyNot = ({ name, place }: Offer) =>
    place && place !== host.place() ? "moved" : handlers.has(name) ? undefined : "unknown-command";

  /** Passes on the latest progress, a few times a second. */
  function progressOf(id: string, run: Run) {
    let sentAt = -Infinity;
    let cancel: (() => void) | undefined;
    return function report(progress?: unknown) {
      cancel?.();
      const earlyMs = sentAt + progressMs - now();
      if (earlyMs > 0) cancel = later(earlyMs, () => report(progress));
      if (earlyMs > 0 || !run.running) return;
      sentAt = now();
      // Progress that cannot be sent still extends the deadline.
      if (!attempt(() => send({ t: "progress", id, progress }) ?? true)) send({ t: "progress", id });
    };
  }

  async function resultOf(go: Go, run: Run): Promise<Partial<CommandResult>> {
    const { id, name, args, caller } = go;
    const declined = whyNot(go);
    if (declined) return { declined };
    const context = { id, signal: run.abort.signal, progress: progressOf(id, run), caller };
    const value = await busy(name, () => (handlers.get(name)?.run ?? builtIns[name])?.(args, context));
    if (!(value instanceof Blob)) return { value };
    if (value.size > maxBlobBytes)
      throw failure("too-large", `Its result is over the limit maxBlobBytes (${maxBlobBytes})`);
    await host.upload(id, value);
    return { blob: { type: value.type, size: value.size } };
  }

  async function start(go: Go) {
    const { id } = go;
    const ofThisLoad = runs;
    if (runs.has(id)) return;
    const run: Run = { abort: new AbortController(), running: true };
    runs.set(id, run);
    const finish = (result: object) => ofThisLoad === runs && send({ t: "result", id, ...result }, `result ${id}`);
    try {
      finish(await resultOf(go, run));
    } catch (thrown) {
      finish({ error: describeError(thrown) });
    }
    run.running = false;
  }

  const builtIns: Record<string, Handler> = {
    ping: () => "pong",
    async reload(_args, { id, signal }) {
      const { problem } = await host.fetchOwnPage();
      signal.throwIfAborted();
      if (isUnsaved()) throw failure("unsaved", "The page has unsaved work, so it was not reloaded.");
      if (problem) throw failure("site-down", `The page's site ${problem}, so it was not reloaded.`);
      const run = runs.get(id) as Run;
      // Its answer would be lost with the page, so that goes first. The user may type meanwhile.
      run.acknowledged = () => isUnsaved() || host.reload();
      return "reloading";
    },
  };

  return {
    started: () => [...runs.keys()],
    anyRunning: () => [...runs.values()].some(({ running }) => running),
    receive(frame: ServerFrame) {
      if (frame.t === "offer") send({ t: "accept", id: frame.id, declined: whyNot(frame) });
      if (frame.t === "go") void start(frame);
      if (frame.t === "abort") runs.get(frame.id)?.abort.abort();
      if (frame.t !== "settled") return;
      post({ t: "settled", key: `result ${frame.id}` });
      runs.get(frame.id)?.acknowledged?.();
      runs.delete(frame.id);
    },
    /** Commands belong to a load, and end with it. */
    endLoad() {
      for (const { abort } of runs.values()) abort.abort();
      runs = new Map();
    },
  };
}
