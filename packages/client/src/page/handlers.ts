// The commands that a tab takes. It lists their names by itself, so that none is called unknown while the extras load.
import type { HandlerInfo, ServerFrame } from "@tabwatch/protocol";
import { maxHandlers, maxNameLength } from "@tabwatch/protocol/constants";
import type { Extras, ExtrasSource, Host } from "../extras/contract.ts";
import type { Handler, HandlerOptions } from "../types.ts";
import { warn } from "./guard.ts";

const builtIns: HandlerInfo[] = [
  { name: "ping", description: "Shows that the main thread answers." },
  { name: "reload", description: "Reloads the page, unless work would be lost or its site does not answer." },
];

export function createHandlers(source: ExtrasSource, server: string | undefined, host: Omit<Host, "handlers">) {
  const handlers = new Map<string, { run?: Handler; info: HandlerInfo }>(builtIns.map((info) => [info.name, { info }]));
  let extras: Extras | undefined;
  let announcing = false;
  /** Its identity stands for the socket, and it counts this load's. */
  let socket = { welcomes: 0 };

  function withExtras(use: (extras: Extras) => void, urgent?: boolean) {
    source(
      (extend) => {
        extras ??= extend({ ...host, handlers });
        use(extras);
      },
      server,
      urgent,
    );
  }

  function announce(started?: string[], onSocket?: number) {
    const list = [...handlers.values()].map(({ info }) => info);
    const text = JSON.stringify({ t: "handlers", handlers: extras?.withinListLimit(list) ?? list, started });
    host.post({ t: "send", text, onSocket });
  }

  function announceSoon() {
    if (announcing) return;
    announcing = true;
    queueMicrotask(() => {
      announcing = false;
      announce();
    });
  }

  return {
    withExtras,
    handle(given: string, run: Handler, options?: HandlerOptions) {
      const name = typeof given === "string" ? given.trim() : "";
      const handler = { run, info: { name } };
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
        withExtras(({ describeHandler }) => {
          handler.info = describeHandler(name, options);
          announceSoon();
        });
      }
      return () => {
        if (handlers.get(name) !== handler) return;
        handlers.delete(name);
        for (const info of builtIns) if (info.name === name) handlers.set(name, { info });
        announceSoon();
      };
    },
    receive(frame: ServerFrame) {
      if (frame.t === "welcome") {
        socket = { welcomes: socket.welcomes + 1 };
        // On a later socket this list would be out of date, and a command that it lacks would be run again.
        announce(extras?.started() ?? [], socket.welcomes);
      }
      const heardOn = socket;
      // Nothing starts or ends before the extras have answered, and the server asks again on each new socket.
      if (extras || /^(offer|end)/.test(frame.t))
        withExtras(({ receive }) => heardOn === socket && receive(frame), true);
    },
    endLoad() {
      socket = { welcomes: 0 };
      extras?.endLoad();
    },
  };
}
