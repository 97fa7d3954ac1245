// Tabs that beat and return as the SDK does, and cost little enough to run by the thousand.
import { signToken } from "@tabwatch/api";
import { closeReplaced, fastBeatMs, helloMs, quietWindowMs } from "@tabwatch/protocol";
import { retryDelayMs } from "../../packages/client/src/base/backoff.ts";
import { newIdentity } from "../support/raw-tab.ts";
import { until } from "../support/wait.ts";

/** Give it to the server as `TABWATCH_TOKEN_SECRET`. */
export const tokenSecret = "a-secret-for-benchmarks-only-0123456789";

type Frame = { t: string; [field: string]: unknown };

/** How frames travel. */
export type Dialect = {
  path(room: string): string;
  opened(socket: WebSocket, hello: Frame): void;
  wrap(frame: Frame): string;
  unwrap(text: string, socket: WebSocket): Frame | undefined;
};

export const plain: Dialect = {
  path: (room) => `/api/rooms/${room}/socket`,
  opened: (socket, hello) => socket.send(JSON.stringify(hello)),
  wrap: (frame) => JSON.stringify(frame),
  unwrap: (text) => JSON.parse(text),
};

export const socketIo: Dialect = {
  path: (room) => `/socket.io/?EIO=4&transport=websocket&room=${room}`,
  opened: (socket, hello) => socket.send(`40${JSON.stringify(hello)}`),
  wrap: (frame) => `42${JSON.stringify([frame.t, frame])}`,
  unwrap(text, socket) {
    if (text === "2") socket.send("3");
    return text.startsWith("42") ? JSON.parse(text.slice(2))[1] : undefined;
  },
};

export class LightTab {
  welcomed = false;
  seq = 0;
  /** Since when its page does not answer. */
  blockedAt: number | null = null;
  #nextMs?: number;
  #failures = 0;
  /** Until then a failure does not lengthen its waits. */
  #quietUntil = 0;
  readonly closeCodes: number[] = [];
  onFrame?: (frame: Frame) => void;
  #socket?: WebSocket;
  #timer?: Timer;

  constructor(
    readonly fleet: Fleet,
    readonly room: string,
    readonly hello: Frame,
  ) {}

  connect() {
    const { dialect, headers } = this.fleet;
    const socket = new WebSocket(this.fleet.urlOf(this.room).replace("http", "ws") + dialect.path(this.room), {
      headers,
    });
    this.#socket = socket;
    // A connection that the kernel's queue dropped is tried again ever more slowly, so the SDK gives it up.
    const wait = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => socket.close(closeReplaced), helloMs * (1 + this.#failures));
    };
    wait();
    socket.onopen = () => {
      wait();
      dialect.opened(socket, { ...this.hello, seq: ++this.seq });
    };
    socket.onmessage = ({ data }) => {
      const frame = dialect.unwrap(data, socket);
      if (frame?.t === "welcome") this.#begin(frame.beatMs as number);
      if (frame) this.onFrame?.(frame);
    };
    socket.onclose = ({ code }) => {
      const now = performance.now();
      if (this.welcomed) this.closeCodes.push(code);
      if (this.welcomed) this.#quietUntil = now + fastBeatMs + quietWindowMs;
      this.welcomed = false;
      clearTimeout(this.#timer);
      const delayMs = now < this.#quietUntil ? Math.random() * fastBeatMs : retryDelayMs(this.#failures++);
      this.#timer = setTimeout(() => this.#reconnect(), delayMs);
    };
  }

  #reconnect() {
    if (this.fleet.away) this.#timer = setTimeout(() => this.#reconnect(), Math.random() * fastBeatMs);
    else this.connect();
  }

  /** Real tabs do not beat in step. */
  #begin(nextMs: number) {
    this.welcomed = true;
    this.#failures = 0;
    clearTimeout(this.#timer);
    this.#nextMs = nextMs;
    this.#timer = setTimeout(() => {
      this.beat();
      this.#timer = setInterval(() => this.beat(), nextMs);
    }, Math.random() * nextMs);
  }

  beat() {
    this.fleet.beats++;
    const lagMs = this.blockedAt === null ? 0 : Math.round(performance.now() - this.blockedAt);
    this.send({ t: "beat", seq: ++this.seq, lagMs, nextMs: this.#nextMs });
  }

  send(frame: Frame) {
    if (this.welcomed) this.#socket?.send(this.fleet.dialect.wrap(frame));
  }

  close() {
    clearTimeout(this.#timer);
    this.welcomed = false;
    this.fleet.tabs.delete(this);
    if (this.#socket) this.#socket.onopen = this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket?.close();
  }
}

export class Fleet {
  readonly tabs = new Set<LightTab>();
  beats = 0;
  build = "1.4.2";
  /** Stands in for each tab asking over HTTP whether the server is back, which one machine cannot do for thousands. */
  away = false;
  /** Of each socket's request. */
  headers?: Record<string, string>;
  urlOf = (_room: string) => this.url;
  #users = 0;

  constructor(
    /** Tabs that lose their socket come back to this. */
    public url: string,
    readonly dialect = plain,
  ) {}

  /** A tab of a user of its own, which has yet to connect. */
  async add(room: string, visibility = "visible") {
    const user = `user-${++this.#users}`;
    const { token } = await signToken(tokenSecret, room, { user });
    const page = { url: `https://app.example.com/${room}`, build: this.build, labels: { screen: "editor" } };
    const tab = new LightTab(this, room, {
      t: "hello",
      v: 1,
      token,
      ...newIdentity(),
      ...page,
      rev: 0,
      visibility,
      ready: true,
    });
    this.tabs.add(tab);
    return tab;
  }

  /** Connects them all at once, and gives the time until the last is welcomed. */
  async join(count: number, roomOf: (index: number) => string, visibility?: string) {
    const tabs = await Promise.all(Array.from({ length: count }, (_, index) => this.add(roomOf(index), visibility)));
    const startedAt = performance.now();
    for (const [index, tab] of tabs.entries()) {
      tab.connect();
      // This one process also has to beat for those that are in.
      if (index % 200 === 0) await Bun.sleep(0);
    }
    await this.untilWelcomed();
    return performance.now() - startedAt;
  }

  untilWelcomed(closes = 0) {
    const back = (tab: LightTab) => tab.welcomed && tab.closeCodes.length >= closes;
    return until("every tab's welcome", () => this.tabs.values().every(back), 60_000);
  }

  [Symbol.dispose]() {
    for (const tab of this.tabs) tab.close();
  }
}
