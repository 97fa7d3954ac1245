// Sends one command, waits for its outcome, and cancels it at Ctrl+C.
import { ApiError, type Client, type CommandRequest, InterruptedError, retrying } from "@tabwatch/api";
import { exitCodes, Failure, stopSignals } from "../base/exit.ts";
import { say } from "../output/streams.ts";
import { showProgress } from "./progress.ts";
import { type Named, readAgain } from "./report.ts";

const cancelPatienceMs = 5000;
const cancelRetryMs = 200;

/** Ends as the signal would have, so that a shell stops its loop or script too. */
export function exitBySignal(signal: NodeJS.Signals) {
  process.removeAllListeners(signal).kill(process.pid, signal);
  return new Promise<never>(() => {});
}

const mayHaveRun = (named: Named, why: string) =>
  `${why.replace(/\.$/, "")}. The command may have run, or may still. Find out with: ${readAgain(named, "--wait")}`;

/** The request that sent it may still be on its way, so "no such command" is tried again too. */
async function cancel(api: Client, { room, id }: Named) {
  const signal = AbortSignal.timeout(cancelPatienceMs);
  for (;;) {
    try {
      return await retrying(() => api.cancelCommand(room, id, { signal }), { signal });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
      await Bun.sleep(cancelRetryMs);
    }
  }
}

/** Gives the command, and whether Ctrl+C was pressed. */
export async function sendAndWait(api: Client, room: string, request: CommandRequest & { id: string }) {
  const named = { room, id: request.id };
  const interrupt = new AbortController();
  const { signal } = interrupt;
  const onSignal = (name: NodeJS.Signals) => {
    if (name === "SIGINT" && !signal.aborted) return interrupt.abort();
    say(mayHaveRun(named, "Stopped waiting"));
    void exitBySignal(name);
  };
  for (const name of stopSignals) process.on(name, onSignal);

  try {
    using progress = showProgress();
    const command = await api.runCommand(room, request, { ...progress, signal });
    return { command, interrupted: signal.aborted };
  } catch (error) {
    if (!signal.aborted) {
      if (!(error instanceof InterruptedError)) throw error;
      throw new Failure(mayHaveRun(named, (error.cause as Error).message), exitCodes.unknown);
    }
    say("Cancelling. Press Ctrl+C again to leave at once.");
    try {
      return { command: await cancel(api, named), interrupted: true };
    } catch {
      say(mayHaveRun(named, "The server did not confirm the cancellation"));
      return await exitBySignal("SIGINT");
    }
  } finally {
    for (const name of stopSignals) process.off(name, onSignal);
  }
}
