import { maxMessageBytes } from "@tabwatch/protocol/constants";
import type { TabwatchError } from "../types.ts";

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
export function keep<Item>(set: Set<Item>, item: Item) {
  set.add(item);
  return () => void set.delete(item);
}

/** Listens until the signal aborts. In the capture phase, so that the page cannot stop the event first. */
export const listen = <Happening extends Event>(
  signal: AbortSignal,
  type: string,
  handle: (event: Happening) => void,
) => addEventListener(type, (event) => attempt(() => handle(event as Happening)), { signal, capture: true });

/** JSON writes a Map, an Error or an element as `{}`, which a reader would take for the value. */
export const isLossy = (value: unknown) =>
  typeof value === "object" && !/ (Object|Array|Null)]/.test({}.toString.call(value));

/** A frame's text. It throws what the server would refuse, and what JSON would lose. */
export function withinLimit(frame: object) {
  const text = attempt(() =>
    JSON.stringify(frame, (_key, value) => {
      if (isLossy(value)) throw value;
      return value;
    }),
  );
  if (!text) throw failure("not-json", "the value cannot be written as JSON");
  if (text.length > maxMessageBytes / 3 && new Blob([text]).size > maxMessageBytes) {
    throw failure("too-large", `the value is over the limit maxMessageBytes (${maxMessageBytes})`);
  }
  return text;
}
