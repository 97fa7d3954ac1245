// One connection to a browser's DevTools.
const answerMs = 5000;

export type DevToolsEvent = { method: string; sessionId?: string; params: Record<string, unknown> };
type Answer = { id: number; result?: unknown; error?: { message: string } };

/** Nothing listens at the address, as opposed to something that is slow to answer. */
export class NotListening extends Error {}

/** Rejects if it takes too long. */
export async function inTime<Result>(what: string, work: Promise<Result>, ms = answerMs) {
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => late.reject(new Error(`the browser did not answer ${what} in time`)), ms);
  return await Promise.race([work, late.promise]).finally(() => clearTimeout(timer));
}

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
    return new DevTools(socket);
  }

  onEvent: (event: DevToolsEvent) => void = () => {};
  readonly closed: Promise<void>;
  readonly #socket: WebSocket;
  readonly #waiting = new Map<number, { sessionId?: string; settle(answer: Omit<Answer, "id">): void }>();
  #lastId = 0;

  private constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.onmessage = ({ data }) => {
      const message: Answer | DevToolsEvent = JSON.parse(data);
      if ("id" in message) return this.#waiting.get(message.id)?.settle(message);
      if (message.method === "Target.detachedFromTarget") this.#abandon(message.params.sessionId);
      this.onEvent(message);
    };
    this.closed = new Promise((resolve) => {
      socket.onclose = () => resolve(this.#abandon());
    });
  }

  get isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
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
      this.#socket.send(JSON.stringify({ id, method, params, sessionId }));
    });
  }

  /** For what the browser itself answers. */
  call<Result>(method: string, params: object = {}) {
    return inTime(method, this.send<Result>(method, params));
  }

  close() {
    this.#socket.close();
  }

  #abandon(session?: unknown) {
    for (const { sessionId, settle } of this.#waiting.values()) {
      if (!session || session === sessionId) settle({ error: { message: "it is gone" } });
    }
  }
}
