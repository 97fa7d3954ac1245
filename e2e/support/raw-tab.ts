import { until } from "./wait.ts";

type Frame = { t: string; [field: string]: unknown };

export const newIdentity = () => ({
  tab: crypto.randomUUID() as string,
  load: crypto.randomUUID() as string,
  secret: crypto.randomUUID().replaceAll("-", ""),
});

/** A tab with no browser and no SDK, which speaks only the documented frames. */
export class RawTab {
  /** Opens a socket and says nothing. */
  static async open(serverUrl: string, room: string, headers: Record<string, string> = {}) {
    const tab = new RawTab(new WebSocket(`${serverUrl.replace("http", "ws")}/api/rooms/${room}/socket`, { headers }));
    await until("the socket to open", () => tab.#socket.readyState !== WebSocket.CONNECTING);
    return tab;
  }

  /** Says hello, is welcomed and goes on beating. Pass another tab's `identity` to come back as that one. */
  static async join(serverUrl: string, room: string, token: string, fields: object = {}, headers = {}) {
    const tab = await RawTab.open(serverUrl, room, headers);
    tab.hello(token, fields);
    const welcome = await tab.untilFrame("welcome");
    tab.identity.tab = welcome.tab as string;
    tab.#beats = setInterval(() => tab.send({ t: "beat", seq: ++lastSeq, lagMs: 0 }), welcome.beatMs as number);
    return tab;
  }

  identity = newIdentity();
  readonly frames: Frame[] = [];
  closed: { code: number; reason: string } | null = null;
  onFrame?: (frame: Frame) => void;
  readonly #socket: WebSocket;
  #beats?: Timer;

  private constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      this.frames.push(frame);
      this.onFrame?.(frame);
    };
    socket.onclose = ({ code, reason }) => {
      clearInterval(this.#beats);
      this.closed = { code, reason };
    };
  }

  get id() {
    return this.identity.tab;
  }

  hello(token: string, fields: object = {}) {
    const hello = { t: "hello", v: 1, token, ...this.identity, visibility: "visible", ready: true, ...fields };
    this.identity = { tab: hello.tab, load: hello.load, secret: hello.secret };
    this.send(hello);
  }

  /** A string is sent as it is, and anything else as JSON. */
  send(frame: unknown) {
    this.#socket.send(typeof frame === "string" ? frame : JSON.stringify(frame));
  }

  /** Drops the socket as Chromium does for a page that crashed. */
  crash() {
    this.#socket.close(1001);
  }

  /** Loses the socket with no close frame, as when the network goes. */
  cut() {
    this.#socket.terminate();
  }

  untilFrame(type: string) {
    return until(
      () => `a ${type} frame among ${JSON.stringify(this.frames)}. The close was ${JSON.stringify(this.closed)}`,
      () => this.frames.find((frame) => frame.t === type),
    );
  }

  untilClosed() {
    return until("the socket to close", () => this.closed);
  }
}

// One count for all, so that a load that comes back on a new socket never repeats a number.
let lastSeq = 0;
