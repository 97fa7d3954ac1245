// Simulated time and seeded chance. A story depends on nothing else.
import { MinHeap, newSlot } from "../../util/heap.ts";

/** Far from any monotonic clock, so that a mix-up of the two shows. */
const wallAtStart = Date.UTC(2030, 0, 1);
const maxActions = 50_000;

export class Clock {
  now = 0;
  #queue = new MinHeap();
  #scheduled = 0;

  get stamp() {
    return wallAtStart + this.now;
  }

  /** Actions that are due in the same millisecond run in the order in which they were set. */
  set(alarm, at) {
    this.#queue.set(alarm, Math.max(this.now, Math.ceil(at)) + ++this.#scheduled / 2 ** 22);
  }

  after(ms, action) {
    this.set(newSlot(action), this.now + ms);
  }

  runUntil(end) {
    for (let due = this.#queue.first; due && due.key < end + 1; due = this.#queue.first) {
      if (this.#scheduled > maxActions) throw new Error("a story that never ends");
      this.now = Math.floor(due.key);
      this.#queue.set(due, Infinity);
      due.item();
    }
    this.now = end;
  }
}

export class Dice {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x85ebca6b);
  }

  #next() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  chance(odds) {
    return this.#next() < odds;
  }

  between(least, most) {
    return least + Math.floor(this.#next() * (most - least + 1));
  }

  /** Each order of magnitude is as likely as another, since races live in the short times. */
  scale(least, most) {
    return Math.round(least * (most / least) ** this.#next());
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }
}

/** The times at which something was true. */
export class Spans {
  list = [];

  constructor(clock) {
    this.clock = clock;
  }

  get on() {
    return this.until > this.clock.now;
  }

  get until() {
    return this.list.at(-1)?.to ?? -Infinity;
  }

  begin(forMs = Infinity) {
    const { now } = this.clock;
    if (this.on) this.list.at(-1).to = Math.max(this.until, now + forMs);
    else this.list.push({ from: now, to: now + forMs });
  }

  end() {
    if (this.on) this.list.at(-1).to = this.clock.now;
  }

  /** For how long it has been true since `time`, with `extraMs` for each spell. */
  lengthSince(time, extraMs = 0) {
    const spells = this.list.filter(({ to }) => to > time);
    return spells.reduce((sum, { from, to }) => sum + Math.min(to, this.clock.now) - Math.max(from, time) + extraMs, 0);
  }

  /** Whether it has been true since `time`, in a spell that lasted at least `leastMs`. */
  since(time, leastMs = 0) {
    return this.list.some(({ from, to }) => to >= time && Math.min(to, this.clock.now) - from >= leastMs);
  }
}

/** Holds actions back while it is shut, and keeps their order. */
export class Gate {
  #held = [];
  #running = 0;

  constructor(isShut) {
    this.isShut = isShut;
  }

  pass(action) {
    this.#held.push(action);
    // An action that passes another must end before those that were waiting behind it begin.
    if (this.#running === 0 || this.#held.length === 1) this.release();
  }

  release() {
    this.#running++;
    while (this.#held.length > 0 && !this.isShut()) this.#held.shift()();
    this.#running--;
  }
}
