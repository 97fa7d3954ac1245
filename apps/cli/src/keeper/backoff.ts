export type Backoff = { tries: number; notBefore: number };

/** What has gone well for this long is forgiven its earlier failures. */
export const steadyMs = 10_000;
const firstMs = 1000;
const longestMs = 30_000;

export const noBackoff = (): Backoff => ({ tries: 0, notBefore: -Infinity });

/** Whether another try is due, which it then counts. The first is due at once. */
export function takeTurn(backoff: Backoff, now: number) {
  if (now < backoff.notBefore) return false;
  if (now > backoff.notBefore + steadyMs) backoff.tries = 0;
  backoff.notBefore = now + Math.min(firstMs * 2 ** backoff.tries++, longestMs);
  return true;
}
