// One connection to a browser's DevTools.
import { once } from "node:events";
import { connect } from "node:net";
import { withTimeout } from "@tabwatch/protocol/constants";
import { framed, onMessages, relaySession } from "./framing.ts";

const answerMs = 5000;

export type DevToolsEvent = { method: string; sessionId?: string; params: Record<string, unknown> };
export type Send = <Result>(method: string, params?: object) => Promise<Result>;
type Channel = { send(text: string): void; close(): void };
type Answer = { id: number; result?: unknown; error?: { message: string } };

/** Nothing listens at the address, as opposed to something that is slow to answer. */
export class NotListening extends Error {}

/** Rejects if it takes too long. */
export const inTime = <Result>(what: string, work: Promise<Result>, ms = answerMs) =>
  withTimeout(work, ms, (): never => {
    throw new Error(`the browser did not answer ${what} in time`);
  });

export class DevTools {
  static async connect(address: string) {
    const socket = new WebSocket(address);
    const opened = new Promise((resolve, reject) => {
      socket.onopen = resolve;
      socket.onclose = () => reject(new NotListening(`no browser listens at ${new URL(address).host}`));
    });
    await inTime("a connection", opened).catch((error) => {
      socket.close();
      throw error;
    });
    const devtools = new DevTools(socket);
    socket.onmessage = ({ data }) => devtools.#hear(data);
    socket.onclose = () => devtools.#end();
    return devtools;
  }

  static async connectToRelay(path: string) {
    const socket = connect(path);
    await once(socket, "connect").catch((error) => {
      throw ["ENOENT", "ECONNREFUSED"].includes(error.code) ? new NotListening(`no browser listens at ${path}`) : error;
    });
    const devtools = new DevTools({ send: (text) => socket.write(framed(text)), close: () => socket.destroy() });
    devtools.lastingSession = relaySession;
    onMessages(socket, (text) => devtools.#hear(text));
    socket.on("error", () => {}).on("close", () => devtools.#end());
    return devtools;
  }

  onEvent: (event: DevToolsEvent) => void = () => {};
  isOpen = true;
  /** What is set up through it holds while no keeper runs. A browser on a port has none. */
  lastingSession: string | undefined;
  readonly #closed = Promise.withResolvers<void>();
  readonly closed = this.#closed.promise;
  readonly #channel: Channel;
  readonly #waiting = new Map<number, { sessionId?: string; settle(answer: Omit<Answer, "id">): void }>();
  #lastId = 0;

  private constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** Waits for as long as it takes, since a page that hangs answers when it recovers. */
  send<Result>(method: string, params: object = {}, sessionId?: string) {
    return new Promise<Result>((resolve, reject) => {
      if (!this.isOpen) return reject(new Error("the browser is gone"));
      const id = ++this.#lastId;
      const settle = ({ result, error }: Omit<Answer, "id">) => {
        this.#waiting.delete(id);
        if (error) reject(new Error(`${method} failed: ${error.message}`));
        else resolve(result as Result);
      };
      this.#waiting.set(id, { sessionId, settle });
      this.#channel.send(JSON.stringify({ id, method, params, sessionId }));
    });
  }

  /** For what the browser itself answers. */
  call<Result>(method: string, params: object = {}, sessionId?: string) {
    return inTime(method, this.send<Result>(method, params, sessionId));
  }

  close() {
    this.#channel.close();
    this.#end();
  }

  #hear(text: string) {
    const message: Answer | DevToolsEvent = JSON.parse(text);
    if ("id" in message) return this.#waiting.get(message.id)?.settle(message);
    if (message.method === "Target.detachedFromTarget") this.#abandon(message.params.sessionId);
    this.onEvent(message);
  }

  #end() {
    this.isOpen = false;
    this.#abandon();
    this.#closed.resolve();
  }

  #abandon(session?: unknown) {
    for (const { sessionId, settle } of this.#waiting.values()) {
      if (!session || session === sessionId) settle({ error: { message: "it is gone" } });
    }
  }
}
