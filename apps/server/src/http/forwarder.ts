// Lets a replica pass what it cannot serve to the writer that can, so that a balancer may send anything anywhere.
import { noProxy } from "@tabwatch/api/no-proxy";
import { holdMs, withTimeout } from "@tabwatch/protocol";
import type { Context } from "hono";
import { ApiError, notWriter } from "../base/api-error.ts";
import type { Target } from "../cluster/directory.ts";
import type { Writer } from "../cluster/writer.ts";
import { forwardedHeader } from "../gateway/relay-protocol.ts";
import type { IncomingBody } from "./body.ts";
import { DirectSockets } from "./direct-sockets.ts";
import type { Env } from "./env.ts";
import type { Outgoing } from "./outgoing.ts";
import { openUpstream, type RelayedSockets } from "./relayed-sockets.ts";

/** The writer answers as if it had been asked directly, so it needs what the browser said of itself. */
const requestHeaders =
  /^(accept|authorization|content-type|cookie|host|origin|sec-fetch-site|user-agent|x-tabwatch-.*)$/;
const hopHeaders = /^(connection|content-encoding|content-length|date|keep-alive|transfer-encoding)$/;

const answerLost = () =>
  new ApiError(
    503,
    "outcome-unknown",
    "The writer, or the replica in between, went away before the answer, so this may or may not have been done.",
  );

const isSocket = (c: Context) =>
  c.req.header("upgrade")?.toLowerCase() === "websocket" && /\/socket\/?$/.test(c.req.path);

async function fetchWhole(address: string, request: RequestInit) {
  const answer = await fetch(address, { ...request, ...noProxy });
  const content = await answer.bytes();
  const notReady = answer.status === 503 && JSON.parse(Buffer.from(content).toString()).error.code === "not-ready";
  return { answer, content, notReady };
}

const unowned = (shard: number) =>
  new ApiError(503, "not-ready", `This room's shard, ${shard}, has no owner that answers. Try again in a moment.`);

export class Forwarder {
  readonly #direct = new DirectSockets();
  readonly #unanswered = new Set<Promise<unknown>>();
  #stopped = false;

  constructor(
    private readonly writer: Writer,
    readonly sockets: RelayedSockets,
  ) {}

  /**
   * The answer of the writer that has the room, or null if this process should answer after all.
   * `evidence` is taken even by an engine that is stopping.
   */
  async forward(c: Context<Env>, incoming: IncomingBody, outgoing: Outgoing, room: string | null, evidence: boolean) {
    const { writer } = this;
    const mayForward = c.req.header(forwardedHeader) === undefined;
    for (const giveUpAt = performance.now() + holdMs; ; await writer.changed.wait(giveUpAt - performance.now())) {
      const rooms = writer.directory.roomsOf(room);
      const engine = writer.engineOf(rooms);
      const moving = engine?.stopping && rooms !== "all" && !evidence && !writer.stopping;
      if (engine && !moving) return null;
      if (!mayForward && !writer.isRecovering(rooms)) return null;
      const target = mayForward ? writer.directory.targetOf(rooms) : undefined;
      if (target && rooms !== "all" && isSocket(c)) this.#direct.refuseIfAsked(c.req.raw, target);
      const answer = target && (await this.#track(this.#ask(c, incoming, outgoing, target)));
      if (answer) return answer;
      if (this.#stopped) throw notWriter();
      if (performance.now() < giveUpAt) continue;
      writer.directory.warnIfSilent(rooms);
      throw typeof rooms === "number" ? unowned(rooms) : notWriter();
    }
  }

  /** Waits up to `ms` for the answers to the requests that it has passed on so far. */
  async awaitAnswers(ms: number) {
    await withTimeout(Promise.allSettled(this.#unanswered), ms);
  }

  /** Gives each request that still waits a 503, which says whether it may have been carried out. */
  stop() {
    this.#stopped = true;
    this.writer.directory.close();
    this.writer.changed.notify();
  }

  #track<Answer>(answer: Promise<Answer>) {
    this.#unanswered.add(answer);
    return answer.finally(() => this.#unanswered.delete(answer));
  }

  /** Null if the request surely did nothing there, and so may be sent again. */
  async #ask(c: Context<Env>, incoming: IncomingBody, outgoing: Outgoing, target: Target) {
    const { url, ended } = target;
    const { pathname, search } = new URL(c.req.url);
    const address = url + pathname + search;
    const headers = new Headers([...c.req.raw.headers].filter(([name]) => requestHeaders.test(name)));
    headers.set(forwardedHeader, "1");

    if (isSocket(c)) {
      headers.delete("host");
      const upstream = await openUpstream(
        address,
        headers,
        AbortSignal.any([ended.signal, AbortSignal.timeout(holdMs)]),
      );
      if (!upstream) return null;
      if (c.env.upgrade(c.req.raw, { data: { upstream, target } })) return new Response();
      upstream.terminate();
      throw notWriter();
    }

    const { method } = c.req;
    const reads = method === "GET" || method === "HEAD";
    const body = reads ? undefined : await incoming.bytes();
    // Bun sends these again when a reused connection breaks, and would report only the second try's refusal.
    const keepalive = method !== "PUT" && method !== "DELETE";
    const request = { method, headers, body, keepalive, signal: ended.signal, redirect: "manual" } as const;
    const reply = await fetchWhole(address, request).catch((error: { code?: string }) => {
      if (reads || error.code === "ECONNREFUSED") return null;
      throw answerLost();
    });
    target.silent = !reply;
    if (!reply || reply.notReady) return null;

    const { answer, content } = reply;
    const passedOn = [...answer.headers].filter(([name]) => !hopHeaders.test(name));
    const kind = answer.headers.has("content-disposition") ? "blob" : "json";
    const relayed = content.length ? await outgoing.body(c.req.raw, kind, content.length, () => content) : null;
    return new Response(relayed, { status: answer.status, headers: passedOn });
  }
}
