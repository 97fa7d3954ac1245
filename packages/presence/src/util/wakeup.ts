/** Answers whether times have passed, and remembers the earliest that has not. */
export class Deadlines {
  next = Infinity;

  constructor(readonly now: number) {}

  passed(at: number) {
    if (this.now >= at) return true;
    this.next = Math.min(this.next, at);
    return false;
  }
}
