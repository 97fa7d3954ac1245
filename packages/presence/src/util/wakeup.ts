/** Collects the earliest time at which something must be looked at again. Its owner then sets a timer for `at`. */
export class Wakeup {
  at = Infinity;

  constructor(readonly now: number) {}

  schedule(at: number) {
    this.at = Math.min(this.at, at);
  }

  /** True if the time has come. Otherwise it schedules a wake-up for then. */
  dueOrSchedule(at: number) {
    if (this.now >= at) return true;
    this.schedule(at);
    return false;
  }
}
