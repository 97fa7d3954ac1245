// Sees one command through: sends it, waits for it, and cancels it at Ctrl+C.
import { setTimeout as sleep } from "node:timers/promises";
import {
  ApiError,
  type Client,
  type CommandRequest,
  type CommandView,
  retrying,
  type TabwatchError,
} from "@tabwatch/api";
import { exitCodes, Failure } from "../exit.ts";
import { say } from "../output/streams.ts";
import { showProgress } from "./progress.ts";
import { type Named, readAgain } from "./report.ts";

const cancelPatienceMs = 5000;
const cancelRetryMs = 200;
const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Ends as the signal would have, so that a shell stops its loop or script too. */
export function dieOf(signal: NodeJS.Signals) {
  process.removeAllListeners(signal).kill(process.pid, signal);
  return new Promise<never>(() => {});
}

const mayHaveRun = (named: Named, why: string) =>
  `${why.replace(/\.$/, "")}. The command may have run, or may still. Find out with: ${readAgain(named, "--wait")}`;

/** Whether the server's answer shows that this request did nothing. */
const didNothing = (error: unknown) => error instanceof ApiError && (error.status < 500 || error.code === "not-ready");

/** The request that sent it may still be on its way, so "no such command" is tried again too. */
async function cancel(api: Client, { room, id }: Named) {
  const signal = AbortSignal.timeout(cancelPatienceMs);
  for (;;) {
    try {
      return await retrying(() => api.cancelCommand(room, id, { signal }), { signal });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
      await sleep(cancelRetryMs);
    }
  }
}

/** Gives the command, and whether Ctrl+C was pressed. */
export async function attend(api: Client, room: string, request: CommandRequest & { id: string }) {
  const named = { room, id: request.id };
  const interrupt = new AbortController();
  const { signal } = interrupt;
  const onSignal = (name: NodeJS.Signals) => {
    if (name === "SIGINT" && !signal.aborted) return interrupt.abort();
    say(mayHaveRun(named, "Stopped waiting"));
    void dieOf(name);
  };
  for (const name of signals) process.on(name, onSignal);

  let mayBeAccepted = false;
  try {
    using progress = showProgress();
    const onRetry = (error: TabwatchError) => {
      mayBeAccepted ||= !didNothing(error);
      progress.onRetry(error);
    };
    let command: CommandView = await api.runCommand(room, { ...request, async: true }, { signal, onRetry });
    mayBeAccepted = true;
    if (command.outcome === "pending" && !request.async) {
      command = await api.awaitCommand(room, command.id, { ...progress, signal });
    }
    return { command, interrupted: signal.aborted };
  } catch (error) {
    if (!signal.aborted) {
      // An InterruptedError has the last failure as its cause.
      const last = (error instanceof ApiError ? error : ((error as Error).cause ?? error)) as Error;
      if (!mayBeAccepted && didNothing(last)) throw last;
      throw new Failure(mayHaveRun(named, last.message), exitCodes.unknown);
    }
    say("Cancelling. Press Ctrl+C again to leave at once.");
    try {
      return { command: await cancel(api, named), interrupted: true };
    } catch {
      say(mayHaveRun(named, "The server did not confirm the cancellation"));
      return await dieOf("SIGINT");
    }
  } finally {
    for (const name of signals) process.off(name, onSignal);
  }
}
