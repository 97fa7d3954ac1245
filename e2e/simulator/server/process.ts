// One server process: the real writer, engine, journal and gateway, wired as `serve` wires them, on simulated time.
import type { Grant } from "@tabwatch/presence";
import {
  closeAbnormal,
  closeTokenExpired,
  drainMs,
  membershipRenewMs,
  messageCost,
  parseAs,
  type Signal,
  signals,
  type Transport,
} from "@tabwatch/protocol";
import { TokenError } from "@tabwatch/server/auth/tokens";
import { notWriter } from "@tabwatch/server/base/api-error";
import type { Clock, Timer } from "@tabwatch/server/base/clock";
import type { Log } from "@tabwatch/server/base/log";
import { Writer } from "@tabwatch/server/cluster/writer";
import type { CheckArgs, Engine } from "@tabwatch/server/engine/engine";
import { applyReports, sendSignal, takeReports } from "@tabwatch/server/features/signals/operations";
import type { Caller, TabSocket } from "@tabwatch/server/gateway/connection";
import { Gateway } from "@tabwatch/server/gateway/gateway";
import { browserOf } from "@tabwatch/server/gateway/identity";
import { fitsSchema } from "../../support/agent-commands.ts";
import { type Action, Gate, Spans } from "../base/clock.ts";
import type { Stage } from "../base/stage.ts";
import type { Database } from "./database.ts";
import { Ticks } from "./ticks.ts";

/** What a request says of who sent it. */
export type Peer = { room: string; userAgent: string };

/** What the server can do with a socket, and what the network tells it of one. */
export type SocketEnd = {
  opened(): void;
  send(text: string): void;
  ping(): void;
  close(code: number, reason: string): void;
};
export type SocketListener = { message(text: string): void; pong(): void; closed(code: number, reason: string): void };

/** Tokens are not signed, because WebCrypto answers from another thread, at a time that no seed decides. */
export const tokenOf = (grant: Grant) => JSON.stringify(grant);

type SimulatedTimer = Timer & { cancelled: boolean; cancel?: Action };

/** With no `writers` it is not listed as a member, which matters only where there are several. */
export type Settings = { takeover: boolean; writers?: number };
export type EngineHooks = { started(engine: Engine): void; stopped?(engine: Engine): void };

const metrics = { countBatch() {}, countCommit() {}, countRefusal() {} };

export class Process {
  readonly id: string;
  alive = true;
  /** It has been told to stop. */
  stopping = false;
  #draining = false;
  /** Repeating timers fire no more often than this, which makes a long wait cheap. */
  leastIntervalMs = 0;
  readonly stalled: Spans;
  readonly leaseSessionCut: Spans;
  /** It alone cannot reach the database. */
  readonly cutOff: Spans;
  readonly writer: Writer;
  readonly ticks: Ticks;
  readonly gateway: Gateway;
  readonly #running = new Gate((): boolean => this.stalled.on);
  readonly #sockets = new Set<SocketEnd>();
  /** Fails the requests that are under way. */
  readonly #requests = new Set<Action>();

  readonly #tokens = {
    requireSecret: async () => {},
    verify: async (token: string) => {
      const grant: Grant = JSON.parse(token);
      if ((grant.expiresStamp ?? Infinity) <= this.stage.clock.stamp)
        throw new TokenError(closeTokenExpired, "expired");
      return grant;
    },
  };

  /** The real checker answers from another thread too. Every schema here is the same one. */
  readonly #checkArgs: CheckArgs = (_schema, argsJson) =>
    new Promise((resolve) => {
      const fault = fitsSchema(argsJson && JSON.parse(argsJson))
        ? null
        : ({ reason: "bad-args", because: "" } as const);
      this.stage.clock.after(this.stage.dice.scale(1, 200), () => this.run(() => resolve(fault)));
    });

  constructor(
    private readonly stage: Stage,
    private readonly database: Database,
    readonly settings: Settings,
    hooks: EngineHooks,
  ) {
    this.id = `server${stage.nextNumber()}`;
    this.stalled = new Spans(stage.clock);
    this.leaseSessionCut = new Spans(stage.clock);
    this.cutOff = new Spans(stage.clock);
    const { takeover, writers } = settings;
    const tell = (text: string) => stage.tell(`    ${this.id}: ${text}`);
    const log: Log = { info: tell, warn: tell, error: tell, bug: (_where, error) => stage.report(error) };
    const parts = { clock: this.#clock(), log, metrics, checkArgs: this.#checkArgs };
    const maxTabs = 1000;
    const gateway = new Gateway({ ...parts, maxTabs });
    this.gateway = gateway;
    this.ticks = new Ticks(parts.clock, maxTabs);
    this.writer = new Writer(
      {
        ...parts,
        id: this.id,
        siblings: this.ticks,
        leases: database.leasesFor(this),
        storeOf: (rooms) => database.storeFor(this, rooms),
        close: async () => {},
      },
      { takeover, maxTabs, writers: writers ?? 1, advertiseUrl: null },
      {
        carryOut: (effect) => gateway.carryOut(effect),
        closeSockets: (engine) => {
          hooks.stopped?.(engine);
          return gateway.closeAll(engine);
        },
        journalAt() {},
      },
    );
    const start = () => this.writer.start({ engineStarted: hooks.started });
    if (writers) this.#join(writers, stage.clock.stamp).then(start);
    else start();
  }

  #join(writers: number, startedStamp: number) {
    const { database, id, settings } = this;
    const again = () => this.#draining || this.#join(writers, startedStamp);
    this.stage.clock.after(membershipRenewMs, () => this.run(again));
    return database.list(this, () => database.leases.join(id, { ...settings, writers }, startedStamp));
  }

  /** Whether what this engine of its own decides can still be committed. */
  isCurrent(engine: Engine) {
    const { rooms, fence } = engine;
    return this.writer.engineOf(rooms) === engine && this.database.store.accepts(fence, { rooms, holder: this.id });
  }

  /** Runs the action as a task of this process: not while it is stalled, and never once it is dead. */
  run(action: Action) {
    this.#running.pass(() => this.alive && action());
  }

  /** Each process has its own monotonic clock. */
  #clock(): Clock {
    const { clock, dice } = this.stage;
    const origin = clock.now - dice.between(300, 5000);
    const start = (run: Action, ms: number, repeats: boolean) => {
      const timer: SimulatedTimer = { cancelled: false, unref() {} };
      const fire = () => {
        if (timer.cancelled) return;
        if (repeats) timer.cancel = clock.after(Math.max(ms, this.leastIntervalMs), due);
        run();
      };
      const due = () => this.run(fire);
      timer.cancel = clock.after(ms, due);
      return timer;
    };
    return {
      now: () => clock.now - origin,
      wallTime: () => clock.stamp,
      setTimeout: (run, ms) => start(run, ms, false),
      setInterval: (run, ms) => start(run, ms, true),
      setImmediate: (run) => void clock.after(0, () => this.run(run)),
      clear(timer?: Partial<SimulatedTimer>) {
        if (!timer) return;
        timer.cancelled = true;
        timer.cancel?.();
      },
    };
  }

  stall(forMs: number) {
    this.stalled.begin(forMs);
    this.stage.clock.after(forMs, () => this.#running.release());
  }

  /** As `startServer` stops. */
  stop(stopped?: Action) {
    const { database, writer } = this;
    const exit = () => {
      if (!this.alive) return;
      this.die();
      stopped?.();
    };
    const drain = () => {
      this.#draining = true;
      const left = this.settings.writers && database.list(this, () => database.leases.leave(this.id));
      Promise.all([writer.stop(), left]).then(exit);
      this.stage.clock.after(drainMs, () => this.run(exit));
    };
    this.stopping = true;
    this.run(() => {
      if (writer.directory.spread) writer.leave().then(drain);
      else drain();
    });
  }

  die() {
    this.alive = false;
    for (const socket of this.#sockets) socket.close(closeAbnormal, "");
    for (const abort of this.#requests) abort();
  }

  // What `http` does for the routes

  /** The engine, if a route may use it. */
  #readyEngine(room: string | null) {
    const engine = this.writer.engineFor(room);
    return engine?.ready && !this.#draining ? engine : null;
  }

  #serve<Answer>(engineOf: () => Engine | null, handle: (engine: Engine) => Promise<Answer>) {
    const { promise, resolve, reject } = Promise.withResolvers<Answer>();
    const abort = () => reject(notWriter());
    this.#requests.add(abort);
    this.run(() => {
      const engine = engineOf();
      const answer = engine ? handle(engine) : Promise.reject(notWriter());
      answer.then(resolve, reject).finally(() => this.#requests.delete(abort));
    });
    return promise;
  }

  request<Answer>(room: string | null, operation: (engine: Engine) => Promise<Answer>) {
    return this.#serve(() => this.#readyEngine(room), operation);
  }

  /** `heard` is called if an engine gets it. */
  signal(peer: Peer, body: string, heard?: Action) {
    const fields = JSON.parse(body);
    const signal = parseAs(signals[fields.t as Signal["t"]], fields);
    const needs = { tokens: this.#tokens, metrics, mayLookUpTab: this.gateway.mayLookUpTab };
    return this.#serve(
      () => this.writer.engineFor(peer.room),
      (engine) => {
        heard?.();
        return sendSignal(engine, needs, { ...peer, origin: null }, signal, messageCost(body));
      },
    );
  }

  reportCrash(room: string | null, nonce: string | undefined) {
    const report = { type: "crash", body: { reason: "oom", crash_report_api: { tabwatch: nonce } } };
    return this.request(room, (engine) =>
      takeReports((found) => applyReports(engine, found), this.database.reportedLoadsFor(this), [report]),
    );
  }

  #caller(engine: Engine, { room, userAgent }: Peer, transport: Transport): Caller {
    const blobs = { storedSize: async () => undefined };
    const browser = browserOf(userAgent);
    return { engine, tokens: this.#tokens, blobs, room, transport, origin: null, browser, forwarded: false };
  }

  poll(peer: Peer, body: string) {
    return this.#serve(
      () => this.writer.engineFor(peer.room),
      async (engine) => this.gateway.polled.poll(this.#caller(engine, peer, "http"), body),
    );
  }

  accept(peer: Peer, end: SocketEnd): SocketListener {
    const { gateway } = this;
    let socket: TabSocket | undefined;
    const close = (code: number, reason: string) => this.#sockets.delete(end) && end.close(code, reason);
    this.#sockets.add(end);
    this.run(() => {
      const engine = this.#readyEngine(peer.room);
      if (!engine) return close(closeAbnormal, "");
      end.opened();
      const send = (text: string) => {
        end.send(text);
        return text.length;
      };
      socket = gateway.open(
        { send, ping: end.ping, close, getBufferedAmount: () => 0 },
        this.#caller(engine, peer, "websocket"),
      );
    });
    return {
      message: (text) => this.run(() => socket && gateway.message(socket, text)),
      pong: () => this.run(() => socket && gateway.pong(socket, "")),
      closed: (code, reason) =>
        this.run(() => this.#sockets.delete(end) && socket && gateway.closed(socket, code, reason)),
    };
  }
}
