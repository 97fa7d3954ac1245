import { maxMessageBytes } from "@tabwatch/protocol/constants";
import { toJson } from "./builtins.ts";
import type { TabwatchError } from "./types.ts";

/** Calls the page's own code, or a browser API that may be refused, and never lets it throw. */
export function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export const warn = (...what: unknown[]) => console.warn("Tabwatch:", ...what);

export const failure = (code: string, message: string): TabwatchError => Object.assign(new Error(message), { code });

/** Adds to a set, and returns the undo. */
export function addTo<Item>(set: Set<Item>, item: Item) {
  set.add(item);
  return () => void set.delete(item);
}

const kindOf = (value: unknown) => ({}).toString.call(value).slice("[object ".length, -1);

/** A frame's text. It throws what the server would refuse, and what JSON would lose. */
export function withinLimit(frame: object) {
  let lost: string | undefined;
  function check(holder: unknown, value: unknown) {
    // JSON writes a Map, an Error or an element as `{}`, and a function as nothing. An object's methods are no data.
    const lossy =
      typeof value === "object"
        ? !/^(Object|Array|Null)$/.test(kindOf(value))
        : holder === frame && typeof value === "function";
    if (lossy) lost ??= kindOf(value);
    return lost ? null : value;
  }
  const text = attempt(() => toJson(frame, check));
  if (lost) throw failure("not-json", `JSON cannot carry a value of type ${lost}`);
  if (!text) throw failure("not-json", "the value cannot be written as JSON");
  if (text.length > maxMessageBytes / 3 && new Blob([text]).size > maxMessageBytes) {
    throw failure("too-large", `the value is over the limit maxMessageBytes (${maxMessageBytes})`);
  }
  return text;
}
