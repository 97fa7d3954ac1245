// Time and timers. The engine, the gateway and the writer are given a clock, so tests can run them on a simulated one.

export type Timer = {
  /** Lets the process end while the timer is still set. */
  unref(): unknown;
};

export type Clock = {
  /** Monotonic milliseconds, for ages and deadlines. */
  now(): number;
  /** Unix milliseconds, for what is stored or shown. It may jump. */
  wallTime(): number;
  setTimeout(run: () => void, ms: number): Timer;
  setInterval(run: () => void, ms: number): Timer;
  clear(timer: Timer | undefined): void;
  /** Runs in the next turn of the event loop, after any input that is waiting. */
  setImmediate(run: () => void): void;
};

export const systemClock: Clock = {
  now: () => performance.now(),
  wallTime: () => Date.now(),
  // A deadline may have passed since it was checked, and Bun prints a warning for a negative time.
  setTimeout: (run, ms) => setTimeout(run, Math.max(ms, 0)),
  setInterval: (run, ms) => setInterval(run, ms),
  clear: (timer) => clearTimeout(timer as NodeJS.Timeout | undefined),
  setImmediate: (run) => void setImmediate(run),
};

export const sleep = (clock: Clock, ms: number) => new Promise<void>((resolve) => clock.setTimeout(resolve, ms));

/** The clock's timers in the form that `withTimeout` takes. */
export const laterOn = (clock: Clock) => (ms: number, run: () => void) => {
  const timer = clock.setTimeout(run, ms);
  return () => clock.clear(timer);
};
