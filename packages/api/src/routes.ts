// Ties each request to the protocol's route table, so that the compiler checks its method, path, query, body and answer.
// Only the table's types are imported. Its values would bring zod into the dashboard's bundle.
import type { Routes } from "@tabwatch/protocol";
import type { z } from "zod";

/** The contracts by method and path under `/api/`, such as `GET rooms/:room`. */
type Contracts = {
  [Contract in Routes[keyof Routes] as Contract["path"] extends `/api/${infer Path}`
    ? `${Contract["method"]} ${Path}`
    : never]: Contract;
};
export type Endpoint = keyof Contracts;

/** A query as the server reads it. Any field may be left out, and a list may be given as its one item. */
export type QueryOf<E extends Endpoint> = Contracts[E] extends { query: infer Schema }
  ? { [Name in keyof z.output<Schema>]?: OneOrMany<z.output<Schema>[Name]> }
  : never;
type OneOrMany<Value> = Value extends (infer Item)[] ? Item | Item[] : Value;

export type BodyOf<E extends Endpoint> = Contracts[E] extends { body: infer Schema }
  ? z.input<Schema>
  : Record<string, never>;

export type AnswerOf<E extends Endpoint> = Contracts[E]["answer"] extends null
  ? // biome-ignore lint/suspicious/noConfusingVoidType: a promise with no answer resolves to it
    void
  : z.output<Contracts[E]["answer"]>;

/** A string for each `:name` in the path. */
export type PathValues<Path> = Path extends `${string}:${infer Rest}` ? [string, ...PathValues<Rest>] : [];

/** Where a request goes. `endpoint` is never set, and only carries the type. */
export type Target<E extends Endpoint> = { method: string; path: string; endpoint?: E };

/** Fills in a route's path. A URL would resolve `.` and `..` to another route, so they are refused. */
export function route<E extends Endpoint>(endpoint: E, values: PathValues<E>): Target<E> {
  const [method, pattern] = endpoint.split(" ") as [string, string];
  let filled = 0;
  const path = pattern.replace(/:\w+/g, () => {
    const value = values[filled++] as string;
    if (/^\.{0,2}$/.test(value)) throw new TypeError(`"${value}" cannot be a room or an id`);
    return encodeURIComponent(value);
  });
  return { method, path };
}
