/** An item's place in a heap. It knows its index, so that it can be moved or removed in O(log n). */
export type Slot<Item> = { readonly item: Item; key: number; index: number };

export const newSlot = <Item>(item: Item): Slot<Item> => ({ item, key: Infinity, index: -1 });

export class MinHeap<Item> {
  readonly #slots: Slot<Item>[] = [];

  get first(): Slot<Item> | undefined {
    return this.#slots[0];
  }

  get slots(): readonly Slot<Item>[] {
    return this.#slots;
  }

  /** Adds or moves the slot. A key of `Infinity` removes it. */
  set(slot: Slot<Item>, key: number) {
    if (slot.key === key) return;
    slot.key = key;
    if (slot.index === -1) slot.index = this.#slots.push(slot) - 1;
    if (key !== Infinity) return this.#sift(slot);
    const last = this.#slots.pop() as Slot<Item>;
    if (last !== slot) {
      this.#slots[slot.index] = last;
      last.index = slot.index;
      this.#sift(last);
    }
    slot.index = -1;
  }

  #sift(slot: Slot<Item>) {
    for (;;) {
      const parent = slot.index > 0 ? this.#slots[(slot.index - 1) >> 1] : undefined;
      const left = this.#slots[2 * slot.index + 1];
      const right = this.#slots[2 * slot.index + 2];
      const child = left && right && right.key < left.key ? right : left;
      const other = parent && parent.key > slot.key ? parent : child && child.key < slot.key ? child : undefined;
      if (!other) return;
      [slot.index, other.index] = [other.index, slot.index];
      this.#slots[slot.index] = slot;
      this.#slots[other.index] = other;
    }
  }
}
