import { useLayoutEffect, useState } from "preact/hooks";

/** A value that outlives every screen. */
export class Store<Value> {
  readonly #readers = new Set<(value: Value) => void>();

  constructor(public value: Value) {}

  set(value: Value) {
    this.value = value;
    for (const read of this.#readers) read(value);
  }

  subscribe(read: (value: Value) => void) {
    this.#readers.add(read);
    return () => void this.#readers.delete(read);
  }
}

export function useStore<Value>(store: Store<Value>) {
  const [, redraw] = useState(store.value);
  useLayoutEffect(() => store.subscribe(redraw), [store]);
  return store.value;
}
