/** Seeded chance. */
export class Dice {
  #state;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x85ebca6b);
  }

  /** From 0 up to 1, as `Math.random`. */
  random() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  chance(odds: number) {
    return this.random() < odds;
  }

  between(least: number, most: number) {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  /** Each order of magnitude is as likely as another, since races live in the short times. */
  scale(least: number, most: number) {
    return Math.round(least * (most / least) ** this.random());
  }

  pick<Item>(items: readonly Item[]) {
    return items[this.between(0, items.length - 1)] as Item;
  }
}
