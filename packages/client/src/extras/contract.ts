// What a tab and its extras know of each other. /tabwatch.js loads the extras when it first needs them, which may be
// months later and from another release. So nothing here may be renamed or change its meaning, and additions are optional.
import type { HandlerInfo, Identity, ServerFrame } from "@tabwatch/protocol";
import type { ToLink } from "../messages.ts";
import type { BuildCheck, Events, Handler, HandlerOptions } from "../types.ts";

export type LoadAddress = { url: string; identity: Identity; signal: AbortSignal };

export type Host = {
  /** Aborts when the tab stops. */
  signal: AbortSignal;
  /** A built-in has no `run`. */
  handlers: Map<string, { run?: Handler }>;
  load(): LoadAddress | undefined;
  place(): string;
  post(message: ToLink): void;
  busy<Result>(label: string, work: () => Result): Result;
  isUnsaved(): boolean;
  /** Calls the app's listeners, and gives what they return. */
  fire(name: keyof Events, value?: unknown): unknown[];
  /** Says whether the page ends too. It does not while it is a tab of another room. */
  beginEnd(): boolean;
  finishEnd(): void;
};

export type Extras = {
  receive(frame: ServerFrame): void;
  /** The commands that were told to go and are not settled. */
  started(): string[];
  endLoad(): void;
  describeHandler(name: string, options: HandlerOptions | undefined): HandlerInfo;
  withinListLimit(list: HandlerInfo[]): HandlerInfo[];
  reloadOnNewBuild(): Promise<BuildCheck>;
};

export type Extend = (host: Host) => Extras;

/** Calls back with the extras' code: at once in the package, and once it has been fetched in /tabwatch.js. */
export type ExtrasSource = (use: (extend: Extend) => void, server?: string, urgent?: boolean) => void;
