import { backoffMs } from "@tabwatch/protocol/constants";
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
export const retryDelayMs = (failures: number) => backoffMs(failures, { firstMs: 200, longestMs: 3000, jitter: 0.5 });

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
      await sleep(retryDelayMs(failures), signal);
    }
  }
}

type Patience = {
  patienceMs?: number;
  /** How long the server may hold the request, which uses up no patience. */
  waitMs?: number;
};

/** Like `retrying`, but throws the latest error once the server has been away for too long. */
export function patiently<Answer>(request: () => Promise<Answer>, options: RetryOptions & Patience = {}) {
  const { signal, onRetry, patienceMs = 60_000, waitMs = 0 } = options;
  let awaySince = performance.now() + waitMs;
  return retrying(request, {
    signal,
    onRetry(error) {
      awaySince = Math.min(awaySince, performance.now());
      if (performance.now() >= awaySince + patienceMs) throw error;
      onRetry?.(error);
    },
  });
}
