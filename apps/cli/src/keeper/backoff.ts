import { backoffMs } from "@tabwatch/protocol/constants";

export type Backoff = { tries: number; notBefore: number };

/** After this long with no failure, the delay starts again from the shortest. */
export const steadyMs = 10_000;
const delays = { firstMs: 1000, longestMs: 30_000, jitter: 0 };

export const noBackoff = (): Backoff => ({ tries: 0, notBefore: -Infinity });

/** Whether another try is due, which it then counts. The first is due at once. */
export function tryIfDue(backoff: Backoff, now: number) {
  if (now < backoff.notBefore) return false;
  if (now > backoff.notBefore + steadyMs) backoff.tries = 0;
  backoff.notBefore = now + backoffMs(backoff.tries++, delays);
  return true;
}
