// The times in which no server could hear or decide: stalls, restarts and database outages. No deadline runs in them.

/** One that was merged from several has less `awayMs` than its length. */
type Absence = [from: number, to: number, awayMs: number];

const maxAbsences = 48;

export class Absences {
  readonly #list: Absence[] = [];

  add(since: number, to: number, awayMs = Infinity) {
    const from = Math.max(since, this.#list.at(-1)?.[1] ?? since);
    if (to > from) this.#list.push([from, to, Math.min(awayMs, to - from)]);
    if (this.#list.length > maxAbsences) this.#merge(to);
  }

  /** Joins the two that are closest for their age. A deadline that began between them is then a little late, never early. */
  #merge(now: number) {
    const pairs = this.#list.slice(1).map(([, to, laterMs], index): Absence => {
      const [from, , awayMs] = this.#list[index] as Absence;
      return [from, to, awayMs + laterMs];
    });
    const costs = pairs.map(([from, to]) => (to - from) / (now - from));
    const index = costs.indexOf(Math.min(...costs));
    this.#list.splice(index, 2, pairs[index] as Absence);
  }

  /** When the server will have run for `ms` since `at`. */
  after(at: number, ms: number) {
    let due = at + ms;
    for (const [from, to, awayMs] of this.#list) {
      if (from > due) break;
      if (to > at) due += Math.min(awayMs, to - at);
    }
    return due;
  }

  /** When the last one that began before `time` ended. */
  lastEndBefore(time: number) {
    return this.#list.findLast(([from]) => from < time)?.[1] ?? -Infinity;
  }

  get all(): readonly Absence[] {
    return this.#list;
  }
}
