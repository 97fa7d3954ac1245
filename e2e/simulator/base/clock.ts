// Simulated time: the event loop, the times at which something was true, and threads that can stop.
import { drainMicrotasks } from "bun:jsc";
import { MinHeap, newSlot } from "../../../packages/presence/src/util/heap.ts";

export type Action = () => unknown;

/** Far from any monotonic clock, so that a mix-up of the two shows. */
const wallAtStart = Date.UTC(2030, 0, 1);
const maxActions = 2 ** 22;

/** An event loop. As in a real one, every promise that an action resolves is followed up before the next action. */
export class Clock {
  now = 0;
  readonly #queue = new MinHeap<Action>();
  #scheduled = 0;

  get stamp() {
    return wallAtStart + this.now;
  }

  /** Returns its undo. Actions that are due in the same millisecond run in the order in which they were set. */
  after(ms: number, action: Action) {
    if (++this.#scheduled === maxActions) throw new Error("a story that never ends");
    const slot = newSlot(action);
    this.#queue.set(slot, this.now + Math.max(0, Math.ceil(ms)) + this.#scheduled / maxActions);
    return () => this.#queue.set(slot, Infinity);
  }

  runUntil(end: number, afterEach: Action) {
    drainMicrotasks();
    for (let due = this.#queue.first; due && due.key < end + 1; due = this.#queue.first) {
      this.now = Math.floor(due.key);
      this.#queue.set(due, Infinity);
      due.item();
      drainMicrotasks();
      afterEach();
    }
    this.now = end;
  }
}

/** The times at which something was true. */
export class Spans {
  readonly list: { from: number; to: number }[] = [];

  constructor(private readonly clock: Clock) {}

  get on() {
    return this.until > this.clock.now;
  }

  /** When the latest span began. */
  get from() {
    return this.list.at(-1)?.from ?? -Infinity;
  }

  /** When the latest span ends. */
  get until() {
    return this.list.at(-1)?.to ?? -Infinity;
  }

  begin(forMs = Infinity) {
    const { now } = this.clock;
    const last = this.list.at(-1);
    if (last && this.on) last.to = Math.max(last.to, now + forMs);
    else this.list.push({ from: now, to: now + forMs });
  }

  /** As `begin`, but a span that has ended at this very moment goes on. */
  beginOrContinue() {
    const last = this.list.at(-1);
    if (last?.to === this.clock.now) last.to = Infinity;
    else this.begin();
  }

  end() {
    const last = this.list.at(-1);
    if (last && this.on) last.to = this.clock.now;
  }

  /** For how long it has been true since `time`, with `extraMs` for each span. */
  lengthSince(time: number, extraMs = 0) {
    const spans = this.list.filter(({ to }) => to > time);
    return spans.reduce((sum, { from, to }) => sum + Math.min(to, this.clock.now) - Math.max(from, time) + extraMs, 0);
  }

  /** Whether it has been true since `time`, in a span that lasted at least `leastMs`. */
  since(time: number, leastMs = 0) {
    return this.list.some(({ from, to }) => to >= time && Math.min(to, this.clock.now) - from >= leastMs);
  }
}

/** Holds actions back while it is shut, and keeps their order. */
export class Gate {
  readonly #held: Action[] = [];

  constructor(readonly isShut: () => boolean) {}

  pass(action: Action) {
    if (this.#held.length > 0 || this.isShut()) this.#held.push(action);
    else action();
  }

  /** Call it whenever the gate may have opened. */
  release() {
    while (this.#held.length > 0 && !this.isShut()) {
      this.#held.shift()?.();
      drainMicrotasks();
    }
  }
}
