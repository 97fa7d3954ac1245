// The one backoff and the one timeout, shared by the SDK, the server and their clients.

export type Backoff = {
  firstMs: number;
  longestMs: number;
  /** The largest share of a delay that is taken off at random, from 0 to 1. */
  jitter: number;
};

/** How long to wait before a retry. `failures` is 0 for the first retry, and each further one doubles the delay. */
export const backoffMs = (failures: number, { firstMs, longestMs, jitter }: Backoff, random = Math.random) =>
  Math.min(firstMs * 2 ** failures, longestMs) * (1 - jitter * random());

/** Starts a timer, and returns a function that cancels it. */
export type Later = (ms: number, action: () => void) => () => void;

const withSetTimeout: Later = (ms, action) => {
  const timer = setTimeout(action, ms);
  return () => clearTimeout(timer);
};

/** Settles as `work` does or, once `ms` have passed, with what `onTimeout` returns or throws. The work is not stopped. */
export function withTimeout<Result, Fallback = undefined>(
  work: PromiseLike<Result>,
  ms: number,
  onTimeout?: () => Fallback,
  later = withSetTimeout,
): Promise<Result | Fallback> {
  let cancel: () => void;
  return new Promise<Result | Fallback>((resolve, reject) => {
    cancel = later(Math.max(ms, 0), () => {
      try {
        resolve(onTimeout?.() as Fallback);
      } catch (error) {
        reject(error);
      }
    });
    work.then(resolve, reject);
  }).finally(() => cancel());
}
