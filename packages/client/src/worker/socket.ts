// The socket: when to open one, when to give one up, and when the page should hear of it.
import type { ServerFrame } from "@tabwatch/protocol";
import {
  closeAbnormal,
  closeReplaced,
  closeRestarting,
  fastBeatMs,
  helloMs,
  offlineMs,
  quietWindowMs,
  silentSocketMs,
} from "@tabwatch/protocol/constants";
import { retryDelayMs } from "../base/backoff.ts";
import type { Environment, Socket } from "./environment.ts";

type State =
  /** Firefox delays sockets to a failing host by up to a minute, so after a failure HTTP is asked first. */
  | { name: "waiting"; openAt: number; mustAsk: boolean }
  | { name: "opening" | "open"; socket: Socket; giveUpAt: number };

export type SocketHooks = {
  hello(): string;
  frame(frame: ServerFrame): void;
  closed(code: number, reason: string, hadOpened: boolean): void;
};

export function createSocket(environment: Environment, url: string, hooks: SocketHooks) {
  const { now, random } = environment;
  const between = (least: number, most: number) => least + random() * (most - least);
  let state: State = { name: "waiting", openAt: 0, mustAsk: false };
  let failures = 0;
  let quietUntil = 0;
  let hadOpened = false;

  function release() {
    if (state.name === "waiting") return;
    const { socket } = state;
    socket.onopen = socket.onerror = socket.onmessage = socket.onclose = null;
    socket.close(closeReplaced);
  }

  function lose(code: number, reason = "") {
    const wasOpen = state.name === "open";
    const restarting = wasOpen && code === closeRestarting;
    release();
    if (restarting) quietUntil = now() + fastBeatMs + quietWindowMs;
    if (wasOpen) handle.offlineAt = now() + offlineMs + (restarting ? quietWindowMs : 0);
    const openAt = now() + (restarting ? between(0, fastBeatMs) : handle.retryMs(failures));
    if (!handle.quiet()) failures++;
    state = { name: "waiting", openAt, mustAsk: !wasOpen };
    // After a restart every tab is coming back, and most need nothing but their socket.
    if (wasOpen) handle.fetchAt = openAt + (restarting ? fastBeatMs : 0);
    hooks.closed(code, reason, hadOpened);
    hadOpened = false;
  }

  function open() {
    const socket = environment.openSocket(`${url.replace(/^http/, "ws")}/socket`);
    state = { name: "opening", socket, giveUpAt: now() + helloMs * Math.min(1 + failures, 12) };
    socket.onopen = () => {
      hadOpened = true;
      socket.send(hooks.hello());
    };
    // A socket that a CSP blocks fires no `close` in Chromium.
    socket.onerror = () => hadOpened || lose(closeAbnormal);
    socket.onclose = ({ code, reason }) => lose(code, reason);
    socket.onmessage = ({ data }) => {
      const frame: ServerFrame = JSON.parse(data);
      if (frame.t === "welcome") quietUntil = failures = 0;
      if (frame.t === "welcome" || state.name === "open")
        state = { name: "open", socket, giveUpAt: now() + silentSocketMs };
      handle.heardAt = now();
      hooks.frame(frame);
    };
  }

  const handle = {
    heardAt: 0,
    offlineAt: now() + offlineMs + quietWindowMs,
    /** No beat goes by `fetch` before this. */
    fetchAt: now() + fastBeatMs,
    /** The welcomed socket, if there is one. */
    current: () => (state.name === "open" ? state.socket : null),
    /** The server has just restarted, so a failure is expected and does not lengthen the backoff. */
    quiet: () => now() < quietUntil,
    retryMs: (failed: number) => (handle.quiet() ? between(250, fastBeatMs) : retryDelayMs(failed, random)),

    /** Call only when the main thread has just answered: Firefox opens and closes sockets through it. */
    update(mayOpen: boolean) {
      if (state.name !== "waiting") {
        if (now() >= state.giveUpAt) lose(closeReplaced);
      } else if (mayOpen && !state.mustAsk && now() >= state.openAt) {
        try {
          open();
        } catch (error) {
          lose(0, String(error));
        }
      }
    },

    /** The page slept or was blocked, so the server's silence in that time does not count. */
    extendWait() {
      handle.offlineAt = Math.max(handle.offlineAt, now() + offlineMs);
      if (state.name !== "waiting") state.giveUpAt = Math.max(state.giveUpAt, now() + helloMs);
    },

    /** The writer has answered over HTTP. */
    fetched() {
      if (state.name === "waiting") state.mustAsk = false;
    },

    /** Gives the socket up unless it delivers something within `ms`. */
    expectFrame(ms: number) {
      if (state.name === "open") state.giveUpAt = Math.min(state.giveUpAt, now() + ms);
    },

    close(goodbye: string) {
      if (state.name !== "waiting" && state.socket.readyState === 1) state.socket.send(goodbye);
      release();
      state = { name: "waiting", openAt: Infinity, mustAsk: true };
    },
  };
  return handle;
}
