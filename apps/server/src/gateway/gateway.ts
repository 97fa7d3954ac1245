// The tabs' sockets. It checks and passes on what they say, and carries out the core's effects.

import { type Effect, type HashedIdentity, isWatchedOnly } from "@tabwatch/presence";
import {
  BadInput,
  busyJournalBytes,
  type ClientFrame,
  type CommandResult,
  clientFrames,
  closeBadFrame,
  closeInvalidToken,
  closeNoHello,
  closeOverLimit,
  closeRestarting,
  closeTooLarge,
  closeUnsupportedVersion,
  exactInFrame,
  type Hello,
  helloMs,
  type LimitName,
  maxMessageBytes,
  maxPendingCommands,
  maxSilentSockets,
  maxSocketBacklogBytes,
  maxTabs,
  messageBurst,
  messageCost,
  messagesPerSecond,
  name,
  overLimit,
  parseAs,
  parseJson,
  protocolVersion,
  type Refusal,
  requireFewValues,
  type ServerFrame,
  storableText,
  TooDeep,
  TooManyValues,
} from "@tabwatch/protocol";
import type { ServerWebSocket } from "bun";
import { TokenError, type Tokens } from "../auth/tokens.ts";
import { log } from "../base/log.ts";
import type { Metrics } from "../base/metrics.ts";
import { type Database, DatabaseError } from "../db/database.ts";
import type { Engine } from "../engine/engine.ts";
import { storedSize, Uploads } from "../features/commands/blobs.ts";
import { hashIdentity, spareIdOf } from "./identity.ts";
import { type Allowance, spend } from "./rate.ts";
import { browsersPong, standbyPongMs, unwrapClose } from "./relay-protocol.ts";
import { closeInSlices, restarting } from "./slices.ts";
import { TurnThrottle } from "./throttle.ts";

export type Caller = {
  database: Database;
  engine: Engine;
  tokens: Tokens;
  room: string;
  origin: string | null;
  browser: string | null;
  /** A standby stands between it and the browser. */
  forwarded: boolean;
};
export type TabSocketData = Caller &
  Allowance & {
    id: number;
    forgotten: boolean;
    helloTimer: Timer | null;
    standbyTimer: Timer | undefined;
    /** It has shown a token with abilities. */
    trusted: boolean;
    /** Whose allowance it spends, once it has said hello. */
    sender: (HashedIdentity & { spareId: string }) | null;
  };
type TabSocket = ServerWebSocket<TabSocketData>;

/** A beat is shorter, and so costs no look at the journal. */
const slightLength = 256;
const maxReasonBytes = 123;
const overRate = overLimit("messagesPerSecond", messagesPerSecond);

const fieldsOf = (value: unknown) => (typeof value === "object" ? (value ?? {}) : {}) as Record<string, unknown>;

export class Gateway {
  readonly #sockets = new Map<number, TabSocket>();
  /** Those that have yet to say hello, oldest first. */
  readonly #silent = new Set<number>();
  readonly #mostSilent: number;
  readonly #throttle = new TurnThrottle();
  #lastId = 0;
  readonly uploads = new Uploads();

  constructor(
    mostTabs: number,
    private readonly metrics: Metrics,
  ) {
    this.#mostSilent = Math.ceil((maxSilentSockets * mostTabs) / maxTabs);
  }

  get size() {
    return this.#sockets.size;
  }

  /** What to upgrade a request with. */
  dataFor({ database, engine, tokens, room, origin, browser, forwarded }: Caller): TabSocketData {
    // Spelled out, with what a beat touches first: see `addTab`.
    return {
      id: ++this.#lastId,
      forgotten: false,
      messages: messageBurst,
      countedAt: performance.now(),
      trusted: false,
      helloTimer: null,
      engine,
      tokens,
      room,
      origin,
      browser,
      forwarded,
      standbyTimer: undefined,
      sender: null,
      database,
    };
  }

  open(socket: TabSocket) {
    this.#sockets.set(socket.data.id, socket);
    if (!socket.data.engine.ready) return this.#close(socket, closeRestarting, restarting);
    const reason = `no hello within the limit helloMs (${helloMs})`;
    socket.data.helloTimer = setTimeout(() => this.#close(socket, closeNoHello, reason, "helloMs"), helloMs);
    if (this.#silent.add(socket.data.id).size <= this.#mostSilent) return;
    // A real tab says hello at once, so the oldest goes. Refusing the newest would let silent ones keep it out.
    const oldest = this.#sockets.get(this.#silent.values().next().value as number) as TabSocket;
    const { message, limit } = overLimit("maxSilentSockets", this.#mostSilent);
    this.#close(oldest, closeOverLimit, message, limit);
  }

  message(socket: TabSocket, text: string | Buffer) {
    if (socket.data.forgotten) return;
    if (text.length > maxMessageBytes / 3 && Buffer.byteLength(text) > maxMessageBytes) {
      return this.#dropOverLimit(socket, overLimit("maxMessageBytes", maxMessageBytes), closeTooLarge);
    }
    const cost = messageCost(text);
    if (!spend(socket.data, cost, performance.now())) {
      return this.#dropOverLimit(socket, overRate);
    }
    if (text.length > slightLength && socket.data.trusted && !socket.data.engine.takesBytes(text.length, cost > 1)) {
      return this.#dropOverLimit(socket, overLimit("busyJournalBytes", busyJournalBytes));
    }
    let value: unknown;
    try {
      if (typeof text !== "string") throw new BadInput("frames must be JSON text");
      if (!socket.data.trusted) requireFewValues(text);
      value = parseJson(text, exactInFrame);
      this.#receive(socket, fieldsOf(value));
    } catch (error) {
      this.#fail(socket, error, error instanceof TooDeep ? error.value : value);
    }
  }

  pong({ data }: TabSocket, payload: Buffer) {
    clearTimeout(data.standbyTimer);
    if (data.forwarded && payload.toString() !== browsersPong) return;
    data.engine.tell((presence, now) => presence.pong(data.id, now));
  }

  closed({ data }: TabSocket, code: number, reason: string) {
    this.#report(data, ...(data.forwarded ? unwrapClose(code, reason) : ([code, reason] as const)));
  }

  #report(data: TabSocketData, code: number, reason: string) {
    if (this.#forget(data)) data.engine.tell((presence, now) => presence.closed(data.id, code, reason, now));
  }

  carryOut(effect: Effect) {
    const socket = this.#sockets.get(effect.socket);
    if (!socket) return;
    if (effect.kind === "send") this.#send(socket, effect.frame);
    else if (effect.kind === "ping") this.#ping(socket, effect.probe);
    else this.#close(socket, effect.code, effect.reason, effect.limit);
  }

  closeAll() {
    return closeInSlices(this.#sockets.values(), (socket) => this.#close(socket, closeRestarting, restarting));
  }

  #receive(socket: TabSocket, fields: Record<string, unknown>) {
    const { data } = socket;
    const { t, v } = fields;
    if (typeof t !== "string") throw new BadInput('a frame must be an object with a type "t"');
    if (!Object.hasOwn(clientFrames, t)) return;
    if (data.helloTimer && t !== "hello") throw new BadInput("the first frame must be a hello");
    if (t === "hello" && typeof v === "number" && v !== protocolVersion) {
      return this.#drop(socket, closeUnsupportedVersion, `unsupported v ${v}: this server speaks v ${protocolVersion}`);
    }
    if (t === "hello" && typeof fields.token !== "string")
      throw new TokenError(closeInvalidToken, "the hello has no token");

    const frame: ClientFrame = parseAs(clientFrames[t as ClientFrame["t"]], fields);
    if (frame.t === "hello") this.#greet(socket, frame).catch((error) => this.#fail(socket, error));
    else if (frame.t === "token") this.#renew(socket, frame.token).catch((error) => this.#fail(socket, error));
    else if (frame.t === "result") this.#takeResult(data, frame).catch((error) => this.#fail(socket, error));
    else data.engine.step((presence, now) => presence.frame(data.id, frame, now));
    if (frame.t === "handlers") this.#recallRunning(data, frame.started).catch((error) => this.#fail(socket, error));
  }

  /** A command that was cancelled while its page was away may have left memory. */
  async #recallRunning({ engine, room, id }: TabSocketData, started: string[] = []) {
    const forgotten = engine.step((presence) => started.filter((command) => !presence.knowsCommand(room, command)));
    if (forgotten.length === 0) return;
    const ids = forgotten.slice(0, maxPendingCommands);
    await Promise.all(ids.map((command) => engine.recall({ room, command })));
    engine.step((presence, now) => presence.stillRunning(id, ids, now));
  }

  /** A late result may be for a command that has left memory. */
  async #takeResult({ database, engine, room, id }: TabSocketData, result: CommandResult) {
    if (!engine.step((presence) => presence.knowsCommand(room, result.id)))
      await engine.recall({ room, command: result.id });
    const command = { room, id: result.id };
    if (result.blob && engine.step((presence) => presence.knowsCommand(room, result.id))) {
      const size = this.uploads.sizeOf(command) ?? (await storedSize(database, command));
      if (size === undefined) result.error ??= { code: "bad-result", message: "Its Blob was not uploaded." };
      else result.blob.size = size;
    }
    engine.step((presence, now) => presence.frame(id, result, now));
  }

  async #verify(data: TabSocketData, token: string, tabs: string[]) {
    const { tokens, engine, room, origin } = data;
    const grant = await tokens.verify(token, room, origin);
    if (await engine.recall({ room, tabs, grant })) throw new TokenError(closeInvalidToken, "token revoked");
    data.trusted = !isWatchedOnly(grant);
    return grant;
  }

  async #greet(socket: TabSocket, frame: Hello) {
    const { data } = socket;
    if (!data.helloTimer) return;
    clearTimeout(data.helloTimer);
    data.helloTimer = null;
    this.#silent.delete(data.id);
    await this.#throttle.pass();
    if (data.forgotten) return;
    const { token, secret: _, ...hello } = frame;
    const spareId = spareIdOf(frame);
    const grant = await this.#verify(data, token, [hello.tab, spareId]);
    if (data.forgotten) return;
    if (!data.engine.ready) return this.#close(socket, closeRestarting, restarting);
    const greeting = { socket: data.id, hello, grant, spareId, browser: data.browser };
    const newcomer = {
      ...hashIdentity(data.room, frame),
      arrival: hello,
      status: hello,
      browser: data.browser,
      grant,
      greeting,
    };
    const { room, tab, load, secretHash } = newcomer;
    const sender = { room, tab, load, secretHash, spareId };
    data.sender = sender;
    const within = data.engine.step((presence, now) => {
      const within = presence.charge(sender, { requests: 1, frames: 0 }, now);
      // Even a hello that is refused shows that its page lives.
      presence.arrive(newcomer, now);
      return within;
    });
    if (within === false && !data.forgotten) this.#dropOverLimit(socket, overRate);
  }

  async #renew({ data }: TabSocket, token: string) {
    // While the database is away a revocation cannot be ruled out, and the tab sends its token again.
    const grant = await this.#verify(data, token, []).catch((error) => {
      if (!(error instanceof DatabaseError)) throw error;
    });
    if (grant) data.engine.step((presence, now) => presence.renew(data.id, grant, now));
  }

  #fail(socket: TabSocket, error: unknown, value?: unknown) {
    const { t } = fieldsOf(value);
    if (error instanceof TokenError) {
      socket.data.engine.tell((presence, now) =>
        presence.tokenEnded(socket.data.id, error.closeCode, error.message, now),
      );
      this.#drop(socket, error.closeCode, error.message, error.limit);
    } else if (error instanceof DatabaseError) {
      this.#drop(socket, closeRestarting, restarting);
    } else if (error instanceof TooManyValues) {
      this.#drop(socket, closeOverLimit, error.message, error.limit);
    } else if (!(error instanceof BadInput)) {
      log.bug("a tab's frame", error);
      this.#drop(socket, 1011, "internal error");
    } else if (socket.data.helloTimer || typeof t !== "string") {
      this.#drop(socket, closeBadFrame, error.message, error.limit);
    } else {
      this.#refuseFrame(socket, error, fieldsOf(value));
    }
  }

  #refuseFrame(socket: TabSocket, error: BadInput, { t, n, id }: Record<string, unknown>) {
    this.metrics.countRefusal(error.limit);
    if (t === "emit" && typeof n === "number") {
      this.#send(socket, { t: "emitted", n, error: error.message });
    } else if (t === "result" && name.safeParse(id).success) {
      const bad = {
        t,
        id: storableText(id as string),
        error: { code: "bad-result", message: `Its result was refused: ${error.message}` },
      } as const;
      this.#takeResult(socket.data, bad).catch((thrown) => this.#fail(socket, thrown));
    } else {
      // One bad frame is no reason to lose sight of a tab.
      this.#send(socket, { t: "problem", message: `${t}: ${error.message}` });
    }
  }

  /** A standby answers every ping itself. If even it does not, it is frozen or cut off, and the silence is not the tab's. */
  #ping(socket: TabSocket, probe: boolean) {
    socket.ping();
    if (!probe || !socket.data.forwarded) return;
    clearTimeout(socket.data.standbyTimer);
    socket.data.standbyTimer = setTimeout(() => this.#drop(socket, closeRestarting, restarting), standbyPongMs);
  }

  #send(socket: TabSocket, frame: ServerFrame) {
    // The answer that the server asks for does not count against the tab.
    if (frame.t === "offer" || frame.t === "go") socket.data.messages++;
    if (socket.send(JSON.stringify(frame)) > 0 || socket.getBufferedAmount() <= maxSocketBacklogBytes) return;
    this.#dropOverLimit(socket, overLimit("maxSocketBacklogBytes", maxSocketBacklogBytes));
  }

  #forget(data: TabSocketData) {
    if (data.helloTimer) clearTimeout(data.helloTimer);
    clearTimeout(data.standbyTimer);
    if (!data.forgotten) queueMicrotask(() => this.#passOnDebt(data));
    data.forgotten = true;
    this.#silent.delete(data.id);
    return this.#sockets.delete(data.id);
  }

  /** A new socket has a whole burst, so its tab answers for what this one had not earned back. */
  #passOnDebt(data: TabSocketData) {
    spend(data, 0, performance.now());
    const { engine, sender, messages } = data;
    const frames = messageBurst - messages;
    if (sender && frames > 0) engine.tell((presence, now) => presence.charge(sender, { frames }, now));
  }

  /** Closes a socket that the core has let go of, or must not hear of. */
  #close(socket: TabSocket, code: number, reason: string, limit?: LimitName) {
    this.#forget(socket.data);
    this.metrics.countRefusal(limit);
    socket.close(code, reason.replace(/[^ -~]/g, "?").slice(0, maxReasonBytes));
  }

  /** Closes a socket that the core still holds. */
  #drop(socket: TabSocket, code: number, reason: string, limit?: LimitName) {
    this.#report(socket.data, code, reason);
    this.#close(socket, code, reason, limit);
  }

  #dropOverLimit(socket: TabSocket, { message, limit }: Refusal, code = closeOverLimit) {
    this.#drop(socket, code, message, limit);
  }
}
