// Lets a standby pass what it cannot serve to the writer, so that a balancer may send anything anywhere.
import { noProxy } from "@tabwatch/api/no-proxy";
import type { Context } from "hono";
import { ApiError, notWriter } from "../base/api-error.ts";
import { log } from "../base/log.ts";
import { isExpired, type LeaseState } from "../cluster/lease.ts";
import type { Writer } from "../cluster/writer.ts";
import { forwardedHeader } from "../gateway/relay-protocol.ts";
import type { IncomingBody } from "./body.ts";
import type { Env } from "./env.ts";
import type { Outgoing } from "./outgoing.ts";
import { openUpstream, type RelayedSockets } from "./relayed-sockets.ts";

/** How long a request waits for there to be a writer. A handover takes far less. */
const holdMs = 3000;

/** The writer answers as if it had been asked directly, so it needs what the browser said of itself. */
const requestHeaders =
  /^(accept|authorization|content-type|cookie|host|origin|sec-fetch-site|user-agent|x-tabwatch-.*)$/;
const hopHeaders = /^(connection|content-encoding|content-length|date|keep-alive|transfer-encoding)$/;

const answerLost = () =>
  new ApiError(
    503,
    "outcome-unknown",
    "The writer went away before it answered, so this may or may not have been done.",
  );

async function fetchWhole(address: string, request: RequestInit) {
  const answer = await fetch(address, { ...request, ...noProxy });
  const content = await answer.bytes();
  const notReady = answer.status === 503 && JSON.parse(Buffer.from(content).toString()).error.code === "not-ready";
  return { answer, content, notReady };
}

type Target = { fence: number; url: string; ended: AbortController };

export class Forwarder {
  #target: Target | null = null;
  #warnedOf: number | null = null;

  constructor(
    private readonly writer: Writer,
    readonly sockets: RelayedSockets,
    private readonly ownUrl: string,
  ) {}

  /** Follows the lease. Null means that this process has it. A frozen writer closes nothing, so this does. */
  follow(lease: LeaseState | null) {
    if (this.#target && this.#target.fence !== lease?.fence) {
      this.#target.ended.abort();
      this.#target = null;
      void this.sockets.closeAll();
    }
    if (lease) this.#warnIfUnreachable(lease);
    if (lease?.advertiseUrl)
      this.#target ??= { fence: lease.fence, url: lease.advertiseUrl, ended: new AbortController() };
  }

  #warnIfUnreachable(lease: LeaseState) {
    const { fence, holder, advertiseUrl, orphaned } = lease;
    const living = holder !== null && holder !== this.writer.id && !orphaned && !isExpired(lease);
    if (!living || (advertiseUrl && advertiseUrl !== this.ownUrl) || this.#warnedOf === fence) return;
    this.#warnedOf = fence;
    const fault = advertiseUrl ? "is the same as this replica's" : "is not set";
    log.warn(`Nothing can be forwarded, since the writer's TABWATCH_ADVERTISE_URL ${fault}.`, { fence });
  }

  /** The writer's answer, or null if this process should answer after all. */
  async forward(c: Context<Env>, incoming: IncomingBody, outgoing: Outgoing): Promise<Response | null> {
    const mayForward = c.req.header(forwardedHeader) === undefined;
    for (const giveUpAt = performance.now() + holdMs; !this.writer.engine; ) {
      if (!mayForward && !this.writer.settling) return null;
      const answer = mayForward && this.#target && (await this.#ask(c, incoming, outgoing, this.#target));
      if (answer) return answer;
      if (performance.now() >= giveUpAt) throw notWriter();
      await this.writer.changed.wait(giveUpAt - performance.now());
    }
    return null;
  }

  /** Null if the request surely did nothing there, and so may be sent again. */
  async #ask(c: Context<Env>, incoming: IncomingBody, outgoing: Outgoing, { url, ended }: Target) {
    const { pathname, search } = new URL(c.req.url);
    const address = url + pathname + search;
    const headers = new Headers([...c.req.raw.headers].filter(([name]) => requestHeaders.test(name)));
    headers.set(forwardedHeader, "1");

    if (c.req.header("upgrade")?.toLowerCase() === "websocket" && pathname.endsWith("/socket")) {
      headers.delete("host");
      const upstream = await openUpstream(
        address,
        headers,
        AbortSignal.any([ended.signal, AbortSignal.timeout(holdMs)]),
      );
      if (!upstream) return null;
      if (c.env.upgrade(c.req.raw, { data: { upstream } })) return new Response();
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
    if (!reply || reply.notReady) return null;

    const { answer, content } = reply;
    const passedOn = [...answer.headers].filter(([name]) => !hopHeaders.test(name));
    const kind = answer.headers.has("content-disposition") ? "blob" : "json";
    const relayed = content.length ? await outgoing.body(c.req.raw, kind, content.length, () => content) : null;
    return new Response(relayed, { status: answer.status, headers: passedOn });
  }
}
