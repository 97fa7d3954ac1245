import { isTransient, type TabwatchError } from "./errors.ts";
import type { Cancellable } from "./transport.ts";

/** Resolves early when the signal aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", wake);
  });
}

/** Quick at first, since a deploy's gap is short, and never over 3 s. */
export const backoffMs = (failures: number) => Math.min(200 * 2 ** failures, 3000) * (0.5 + Math.random() / 2);

export const defaultPatienceMs = 60_000;

export type RetryOptions = Cancellable & { onRetry?: (error: TabwatchError) => void };

/** Repeats a request until Tabwatch gives a lasting answer. Only for requests that are safe to repeat. */
export async function retrying<Answer>(request: () => Promise<Answer>, { signal, onRetry }: RetryOptions = {}) {
  for (let failures = 0; ; failures++) {
    signal?.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      if (!isTransient(error)) throw error;
      onRetry?.(error);
      await sleep(backoffMs(failures), signal);
    }
  }
}
