import { retryDelayMs } from "../base/backoff.ts";
import { later } from "../base/builtins.ts";
import { warn } from "../base/errors.ts";

/** After this, a call that has not answered is no reason to hold back the next. */
export const patienceMs = 5000;

/** Calls `get` until it succeeds, or the signal aborts. A slow call's answer still counts. */
export function retryUntilDone<Value>(what: string, get: () => Promise<Value>, signal?: AbortSignal) {
  return new Promise<Value>((resolve) => {
    let done = false;
    async function call(failures: number) {
      if (done || signal?.aborted) return;
      let retried = false;
      const retry = () => {
        if (!retried) later(retryDelayMs(failures), () => call(failures + 1));
        retried = true;
      };
      later(patienceMs, retry);
      try {
        resolve(await get());
        done = true;
      } catch (error) {
        if (failures === 0) warn(`${what} failed, and will be tried again:`, error);
        retry();
      }
    }
    void call(0);
  });
}
