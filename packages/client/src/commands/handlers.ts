// The commands that a tab takes. `createCommands` reaches the page only through the host that it is given.
//   listing.ts  fits the list of handlers into the server's limits
//   runner.ts   runs each command at most once, and has the built-in ones
//   upload.ts   sends a `Blob` result over HTTP
import type { HandlerInfo, ServerFrame } from "@tabwatch/protocol";
import { maxHandlers, maxNameLength } from "@tabwatch/protocol/constants";
import { type Clock, soon, toJson } from "../base/builtins.ts";
import { warn } from "../base/errors.ts";
import type { Handler, HandlerOptions } from "../base/types.ts";
import { describeHandler, withinListLimit } from "./listing.ts";
import { type CommandHost, createRunner } from "./runner.ts";

const builtIns: HandlerInfo[] = [
  { name: "ping", description: "Shows that the main thread answers." },
  { name: "reload", description: "Reloads the page, unless it has unsaved work or its site does not answer." },
];

export function createCommands(clock: Clock, host: CommandHost) {
  const handlers = new Map<string, { run?: Handler; info: HandlerInfo }>(builtIns.map((info) => [info.name, { info }]));
  const runner = createRunner(clock, host, handlers);
  let announcing = false;
  /** Counts this load's sockets. */
  let welcomes = 0;

  function announce(started?: string[], onSocket?: number) {
    const list = [...handlers.values()].map(({ info }) => info);
    const text = toJson({ t: "handlers", handlers: withinListLimit(list), started });
    host.post({ t: "send", text, onSocket });
  }

  function announceSoon() {
    if (announcing) return;
    announcing = true;
    soon(() => {
      announcing = false;
      announce();
    });
  }

  return {
    anyRunning: runner.anyRunning,
    handle(given: string, run: Handler, options?: HandlerOptions) {
      const name = typeof given === "string" ? given.trim() : "";
      const handler = { run, info: describeHandler(name, options) };
      const problem =
        !name || name.length > maxNameLength
          ? `its name must be 1 to ${maxNameLength} characters`
          : typeof run !== "function"
            ? "it must be a function"
            : handlers.size >= maxHandlers &&
              !handlers.has(name) &&
              `it is over the limit maxHandlers (${maxHandlers})`;
      if (problem) warn(`the handler "${name}" is left out: ${problem}`);
      else {
        handlers.set(name, handler);
        announceSoon();
      }
      return () => {
        if (handlers.get(name) !== handler) return;
        handlers.delete(name);
        for (const info of builtIns) if (info.name === name) handlers.set(name, { info });
        announceSoon();
      };
    },
    receive(frame: ServerFrame) {
      // On a later socket this list would be out of date, and a command that it lacks would be run again.
      if (frame.t === "welcome") announce(runner.started(), ++welcomes);
      runner.receive(frame);
    },
    endLoad() {
      welcomes = 0;
      runner.endLoad();
    },
  };
}
