// The thread that runs the SDK's real worker: its timers, its sockets and its requests.
import { closeAbnormal, type PollAnswer, type ServerFrame } from "@tabwatch/protocol";
import type { FromWorker, ToWorker } from "../../../packages/client/src/base/messages.ts";
import type { Environment } from "../../../packages/client/src/worker/environment.ts";
import { createWorker } from "../../../packages/client/src/worker/worker.ts";
import { type Action, Gate } from "../base/clock.ts";
import type { Peer } from "../server/process.ts";
import type { Server } from "../server/server.ts";
import { type Route, Socket } from "./network.ts";

type Host = {
  route: Route;
  peer: Peer;
  isFrozen(): boolean;
  /** Firefox passes a worker's socket through the main thread, which may be blocked. */
  holdsSocket(): boolean;
  /** A frame leaves the server, and reaches the worker. */
  sent(text: string): void;
  told(frame: ServerFrame): void;
  receive(message: FromWorker): void;
};

type WebSocketModel = {
  readyState: number;
  send(text: string): void;
  close(code: number): void;
  onopen?: (() => void) | null;
  onmessage?: ((event: { data: string }) => void) | null;
  onclose?: ((event: { code: number; reason: string }) => void) | null;
};

export class WorkerThread {
  readonly startedAt: number;
  /** The WebSocket, or the name of the HTTP connection, that was welcomed last. */
  welcomedOn: Socket | string | undefined;
  /** The worker has not lost that, or given it up. */
  welcomed = false;
  welcomedAt = -Infinity;
  /** The id that its last welcome gave it. */
  tab: string | undefined;
  /** The server's last word on the lead, and what the worker has told its page. */
  leads = false;
  trustsLead = false;
  /** The page is going away, and the browser closes the socket before the worker can. */
  losesClose = false;
  stopped = false;
  socket: Socket | null = null;
  readonly relay: Gate;
  readonly running: Gate;
  /** The poll whose answer is next. The worker reads no second copy, and nothing of a connection that it has replaced. */
  #awaitedPoll: string | undefined;
  #lose: ((code: number, reason: string) => void) | undefined;
  readonly #handle: (message: ToWorker) => void;

  constructor(private readonly host: Host) {
    const { clock, dice } = host.route.stage;
    this.startedAt = clock.now;
    this.relay = new Gate(host.holdsSocket);
    this.running = new Gate(host.isFrozen);
    const environment: Environment = {
      now: () => clock.now - this.startedAt,
      later: (ms, action) => this.#later(ms, action),
      random: () => dice.random(),
      userAgent: host.peer.userAgent,
      openSocket: () => this.#openSocket() as ReturnType<Environment["openSocket"]>,
      postJson: (url, body, timeoutMs) =>
        url.endsWith("/poll")
          ? this.#poll(body, timeoutMs)
          : this.#request((server) => server.signal(host.peer, body), timeoutMs),
      onCspViolation() {},
    };
    this.#handle = createWorker(environment, (message) => {
      if (message.t === "leader") this.trustsLead = message.leader;
      clock.after(0, () => host.receive(message));
    });
  }

  /** Its last connection was over HTTP. */
  get polls() {
    return typeof this.welcomedOn === "string";
  }

  post(message: ToWorker) {
    this.#run(() => this.#handle(message));
  }

  /** The browser closes the socket under a page that may live on. */
  dropSocket(code: number) {
    if (!this.socket) return;
    this.socket.close(code);
    this.#lose?.(closeAbnormal, "");
  }

  #run(action: Action) {
    this.host.route.machine.pass(() => this.running.pass(() => this.stopped || action()));
  }

  #later(ms: number, action: Action) {
    let cancelled = false;
    const cancel = this.host.route.stage.clock.after(ms, () => this.#run(() => cancelled || action()));
    return () => {
      cancelled = true;
      cancel();
    };
  }

  async #poll(body: string, timeoutMs: number) {
    const { connection, n, last } = JSON.parse(body.split("\n", 1)[0] as string);
    const holds = (still: boolean) => {
      if (this.welcomedOn === connection) this.welcomed = still;
    };
    if (n === 0) this.#awaitedPoll = `${connection} 0`;
    if (last) holds(false);
    const reply = await this.#request((server) => server.poll(this.host.peer, body), timeoutMs).catch(() => null);
    const answer = reply?.answer as PollAnswer | null;
    if (answer && !last && this.#awaitedPoll === `${connection} ${n}`) {
      this.#awaitedPoll = `${connection} ${n + 1}`;
      // The worker would take a check's throw for a failed request.
      for (const frame of answer.frames) this.host.route.stage.guard(() => this.#note(JSON.parse(frame), connection));
    }
    holds(!last && !!answer && !answer.closed);
    return reply ?? Promise.reject();
  }

  #request(serve: (server: Server) => Promise<unknown>, timeoutMs: number) {
    const { route } = this.host;
    const { promise, resolve, reject } = Promise.withResolvers<{ ok: boolean; refused: boolean; answer: unknown }>();
    this.#later(timeoutMs, reject);
    route.request(serve, (answer) => this.#run(() => resolve({ ok: answer !== null, refused: false, answer })));
    return promise;
  }

  #openSocket() {
    const hear = (action: Action) => this.relay.pass(() => this.#run(() => this.socket === socket && action()));
    const release = () => {
      model.readyState = WebSocket.CLOSED;
      if (this.socket !== socket) return;
      this.socket = null;
      if (this.welcomedOn === socket) this.welcomed = false;
    };
    const closed = (code: number, reason: string) =>
      hear(() => {
        release();
        model.onclose?.({ code, reason });
      });
    const socket: Socket = new Socket(this.host.route, this.host.peer, {
      opened: () =>
        hear(() => {
          model.readyState = WebSocket.OPEN;
          model.onopen?.();
        }),
      message: (data) =>
        hear(() => {
          this.#note(JSON.parse(data), socket);
          model.onmessage?.({ data });
        }),
      closed,
      sent: this.host.sent,
    });
    const model: WebSocketModel = {
      readyState: WebSocket.CONNECTING,
      send: (text) => {
        if (text.startsWith('{"t":"hello"')) this.#awaitedPoll = undefined;
        this.relay.pass(() => socket.send(text));
      },
      close: (code) => {
        if (this.losesClose) return;
        release();
        this.relay.pass(() => socket.close(code));
      },
    };
    this.socket = socket;
    this.#lose = closed;
    return model;
  }

  #note(frame: ServerFrame, on: Socket | string) {
    if (frame.t === "welcome") {
      this.welcomed = true;
      this.welcomedOn = on;
      this.tab = frame.tab;
      this.welcomedAt = this.host.route.stage.clock.now;
    }
    if (frame.t === "welcome" || frame.t === "lead") this.leads = frame.leader;
    this.host.told(frame);
  }
}
