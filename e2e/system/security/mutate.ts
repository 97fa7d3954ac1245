// Makes malformed input out of valid input, by seeded chance.
import { Dice } from "../../simulator/base/dice.ts";

/** `SEEDS=7` plays one seed again, and `SEEDS=1-500` plays many. */
export function seeds(byDefault: string) {
  const [first, last = first] = (process.env.SEEDS ?? byDefault).split("-").map(Number);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

/** JSON that `JSON.stringify` cannot write. */
const raw = (json: string) => `<raw>${json}</raw>`;
export const jsonOf = (value: unknown) => (JSON.stringify(value) ?? "").replace(/"<raw>(.*?)<\/raw>"/g, "$1");

/** PostgreSQL cannot compress it to fit an index. */
const noise = (length: number, first: number, range: number) =>
  Array.from({ length }, (_, index) => String.fromCodePoint(first + (Bun.hash.crc32(`${index}`) % range))).join("");

export const oddTexts = [
  ...["", " ", "\0", "a\0b", "\ud800", "a\udfffb", "\\u0000", "\ufeff", "\r\n", "\x1b[2J\x9b", "\u202e", "İß"],
  ...[
    "__proto__",
    "constructor",
    "toString",
    "null",
    "erased",
    ".",
    "..",
    "/",
    "%",
    "%zz",
    "%c0%af",
    "%00",
    "%ed%a0%80",
  ],
  ...["'); --", "\\", "{a,b}", "=1+1", "<b>", "a=", ":", "*", "-1", "0", "1.5", "1e999", "NaN", "9".repeat(30)],
  ...["0000-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z", `2030-01-01T00:00:00.${"9".repeat(200)}Z`],
  ...["00000000-0000-0000-0000-000000000000", `${"a".repeat(255)}😀`, `${"a:".repeat(63)}a`],
  ...[noise(256, 0x4e00, 20_000), noise(1500, 0x20000, 40_000), noise(7000, 48, 10)],
];
export const oddNumbers = [
  ...[0, 1, -1, 0.5, 5e-324, 2 ** 31, -(2 ** 31) - 1, 2 ** 32, 8.64e15 + 1, 2 ** 53 - 1, 1 - 2 ** 53, 2 ** 63, 1e21],
  ...[1e308, -1e308, raw("-0"), raw("1e999"), raw("-1e999"), raw("9007199254740993")],
];
const nested = (depth: number) => raw("[".repeat(depth) + "]".repeat(depth));
const oddShapes = [
  ...[undefined, null, true, false, [], {}, [null], [[]], Array(600).fill(0), { ...Array(40).fill("a") }],
  ...[nested(61), nested(63), nested(20_000), { toString: 1, valueOf: 1, toJSON: 1 }, { length: 1e9 }],
  JSON.parse('{"__proto__":{"role":"admin"},"constructor":{"prototype":{"gone":true}}}'),
];

export class Mutator {
  readonly #dice;

  constructor(seed: number) {
    this.#dice = new Dice(seed);
  }

  pick<Item>(items: readonly Item[]): Item {
    return this.#dice.pick(items);
  }

  chance(odds: number): boolean {
    return this.#dice.chance(odds);
  }

  /** A copy with one part changed. Most changes keep the type, since those get past a schema. */
  value(valid: unknown): unknown {
    if (typeof valid === "string" && this.chance(0.7)) return this.text(valid);
    if (typeof valid === "number" && this.chance(0.7)) return this.pick(oddNumbers);
    if (typeof valid === "boolean" && this.chance(0.7)) return !valid;
    const entries = typeof valid === "object" && valid ? Object.entries(valid) : [];
    if (entries.length === 0 || this.chance(0.08))
      return this.pick(this.pick([oddShapes, oddShapes, oddTexts, oddNumbers]));
    const entry = this.pick(entries);
    if (this.chance(0.15)) entries.push([this.pick(oddTexts), entry[1]]);
    else entry[1] = this.value(entry[1]);
    return Array.isArray(valid) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  text(valid: string) {
    const odd = this.pick(oddTexts);
    return this.pick([odd, odd, odd, valid + odd, odd + valid, valid.slice(0, -1), valid.toUpperCase()]);
  }

  /** As text, which now and then is cut short. `kept` fields are never changed. */
  json(valid: unknown, kept?: object) {
    const changed = this.chance(0.25) ? this.value(this.value(valid)) : this.value(valid);
    const text = jsonOf(kept && changed?.constructor === Object ? { ...changed, ...kept } : changed);
    return this.chance(0.03) ? text.slice(0, text.length / 2) : text;
  }

  /** For a path or a query. A percent sign is left as it is, to make bad escapes. */
  urlPart(valid: string) {
    return encodeURIComponent(this.text(valid).toWellFormed().slice(0, 1200).toWellFormed()).replaceAll("%25", "%");
  }

  /** Only the bytes that a header can carry. */
  header(valid: string) {
    return Buffer.from(this.text(valid))
      .toString("latin1")
      .replace(/[^ -~\x80-\xff]/g, "?");
  }
}
