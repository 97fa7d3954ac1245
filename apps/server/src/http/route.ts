// A route states its access, its input and its output, and `mount` enforces them.

import { maxMessageBytes, parseAs, prefixCovers, type Role, roleAllows } from "@tabwatch/protocol";
import type { Context, Hono } from "hono";
import type { z } from "zod";
import { authenticate, type KeyFinder } from "../auth/authenticate.ts";
import type { Keys, Principal } from "../auth/keys.ts";
import { ApiError, notWriter } from "../base/api-error.ts";
import type { Engine } from "../engine/engine.ts";
import type { Env, Runtime, Services } from "../runtime.ts";
import { type BodyLimit, IncomingBody } from "./body.ts";
import { readBody, readQuery, readRoom } from "./input.ts";
import { answerJson } from "./outgoing.ts";

type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

export type Call<Query = undefined, Body = undefined> = Services & {
  c: Context<Env>;
  runtime: Runtime;
  /** The room in the path, which the caller's prefix covers. */
  room: string;
  query: Parsed<Query>;
  body: Parsed<Body>;
  /** The only way for a handler to read the body itself: a standby may have read the request already. */
  incoming: IncomingBody;
  /** Throws on a route that asks for no role. */
  readonly principal: Principal;
  /** Throws unless this process is the ready writer. */
  readonly engine: Engine;
};

type Awaitable<Value> = Value | Promise<Value>;

type Status = 101 | 200 | 201 | 202 | 204 | 405;

/** A handler builds its own response only where the answer is not plain JSON. */
type Result<Answer, Statuses, Media> =
  | (Answer extends z.ZodType ? z.output<Answer> : never)
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler with no answer need not return
  | (204 extends Statuses ? void : never)
  | (101 extends Statuses ? Response : never)
  | (Media extends string ? Response : never);

type Spec<Query, Body, Answer, Statuses, Media> = {
  /** The method's name in a generated client. */
  name: string;
  /** One line for the reference, with no full stop. */
  summary: string;
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  /** `tab` routes take any origin and no key: a token or a tab's secret proves the caller. */
  access: Role | "tab" | "anyone";
  /** Another way to look the caller's key up. */
  keys?(keys: Keys): KeyFinder;
  /** By default only the ready writer. `any-writer` is also one that is draining or has lost its database. */
  servedBy?: "any-writer" | "any-process";
  /** The default is `maxMessageBytes`. */
  bodyLimit?: BodyLimit;
  query?: Query;
  body?: Body;
  /** The content type of a body that the handler reads itself. */
  rawBody?: string;
  /** What it answers as JSON, or null. A schema that the protocol exports keeps that name in the description. */
  answer: Answer;
  /** Those of success. An answer has the first, unless the handler calls `c.status`, and no answer is 204. */
  statuses: [Statuses, ...Statuses[]];
  /** The content types of the responses that the handler builds itself. */
  media?: Media[];
  handle(call: Call<Query, Body>): NoInfer<Awaitable<Result<Answer, Statuses, Media>>>;
};

export type Route = Spec<z.ZodObject | undefined, z.ZodType | undefined, z.ZodType | null, Status, string>;

export const route = <
  Answer extends z.ZodType | null,
  Statuses extends Status,
  Query extends z.ZodObject | undefined = undefined,
  Body extends z.ZodType | undefined = undefined,
  Media extends string = never,
>(
  spec: Spec<Query, Body, Answer, Statuses, Media>,
) => spec as Route;

export const asksForRole = (access: Route["access"]): access is Role => access !== "tab" && access !== "anyone";

export function requireCovered({ prefix }: Principal, room: string) {
  if (!prefixCovers(prefix, room)) throw new ApiError(403, "forbidden", `The key is for rooms under ${prefix} only.`);
}

/** For what is about all rooms, or about the servers. */
export function requireUnconfined({ prefix }: Principal) {
  if (prefix !== null) throw new ApiError(403, "forbidden", "This needs a key with no prefix.");
}

/** The query, confined to the key's rooms. A room outside them is refused, since an empty answer would be wrong. */
export function scoped<Query extends { room?: string; prefix?: string }>(call: { principal: Principal; query: Query }) {
  if (call.query.room) requireCovered(call.principal, call.query.room);
  const { prefix } = call.query;
  // A prefix that is wider than the key's is narrowed to it.
  if (prefix && !prefixCovers(prefix, call.principal.prefix ?? prefix)) requireCovered(call.principal, prefix);
  return { ...call.query, within: call.principal.prefix };
}

async function authorise(c: Context, spec: Route, runtime: Runtime, { keys }: Services) {
  const { access } = spec;
  if (!asksForRole(access)) return null;
  const principal = await authenticate(c, spec.keys?.(keys) ?? keys, runtime.dashboardUrl);
  if (!roleAllows(principal.role, access)) {
    throw new ApiError(403, "forbidden", `This needs the role ${access}, and the key has ${principal.role}.`);
  }
  const room = readRoom(c);
  if (room !== undefined) requireCovered(principal, room);
  return principal;
}

export function mount(app: Hono<Env>, spec: Route, runtime: Runtime) {
  const limit = spec.bodyLimit ?? { name: "maxMessageBytes", bytes: maxMessageBytes };
  const keyless = !asksForRole(spec.access);
  const kind = spec.bodyLimit ? "upload" : keyless ? "keyless" : "keyed";
  app.on(spec.method, spec.path, async (c) => {
    using incoming = new IncomingBody(c.req.raw, limit, kind);
    const { services } = runtime;
    if (!services) throw notWriter();
    const relayed = spec.servedBy !== "any-process" && (await services.forwarder?.forward(c, incoming));
    if (relayed) return relayed;
    const principal = await authorise(c, spec, runtime, services);
    const readyEngine = () => {
      const { engine } = services.writer;
      if (!engine?.ready || runtime.draining) throw notWriter();
      return engine;
    };
    if (!spec.servedBy) readyEngine();

    c.status(spec.statuses[0]);
    const result = await spec.handle({
      ...services,
      c,
      runtime,
      room: readRoom(c) ?? "",
      // Pages, probes and proxies may add parameters of their own.
      query: spec.query || !keyless ? readQuery(c, spec.query) : undefined,
      body: spec.body && parseAs(spec.body, readBody(await incoming.text(), keyless)),
      incoming,
      get principal() {
        if (!principal) throw new Error(`${spec.path} asks for no role`);
        return principal;
      },
      get engine() {
        return readyEngine();
      },
    });
    if (result instanceof Response) return result;
    return result === undefined ? c.body(null, 204) : answerJson(c, result);
  });
}
