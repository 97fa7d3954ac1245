import type { Clock, Timer } from "../clock.ts";

type SetTimer = Timer & { dueAt: number; everyMs: number | null; run(): void };

/** Every promise that can settle has done so by the next turn of the real event loop. */
const promisesSettled = () => new Promise(setImmediate);

/** A clock that moves only when a test advances it. */
export class SimulatedClock implements Clock {
  readonly #timers = new Set<SetTimer>();
  #now = 0;

  constructor(private readonly startedAt = Date.UTC(2027, 0, 1)) {}

  now() {
    return this.#now;
  }

  wallTime() {
    return this.startedAt + this.#now;
  }

  setTimeout(run: () => void, ms: number) {
    return this.#set(run, ms, null);
  }

  setInterval(run: () => void, ms: number) {
    return this.#set(run, ms, ms);
  }

  setImmediate(run: () => void) {
    this.#set(run, 0, null);
  }

  clear(timer: Timer | undefined) {
    this.#timers.delete(timer as SetTimer);
  }

  #set(run: () => void, ms: number, everyMs: number | null): Timer {
    const timer = { dueAt: this.#now + ms, everyMs, run, unref() {} };
    this.#timers.add(timer);
    return timer;
  }

  /** Runs the timers that are due within `ms`, in order, and whatever follows from each. */
  async advance(ms = 0) {
    const end = this.#now + ms;
    await promisesSettled();
    for (let timer = this.#firstDueBy(end); timer; timer = this.#firstDueBy(end)) {
      this.#now = Math.max(this.#now, timer.dueAt);
      if (timer.everyMs === null) this.#timers.delete(timer);
      else timer.dueAt = this.#now + timer.everyMs;
      timer.run();
      await promisesSettled();
    }
    this.#now = end;
  }

  /** Lets time pass with no timer run, as in a process that is frozen. */
  stall(ms: number) {
    this.#now += ms;
  }

  #firstDueBy(end: number) {
    let first: SetTimer | undefined;
    for (const timer of this.#timers) if (timer.dueAt <= end && timer.dueAt < (first?.dueAt ?? Infinity)) first = timer;
    return first;
  }
}
