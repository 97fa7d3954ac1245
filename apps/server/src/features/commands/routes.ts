import { erasedCommand, type Order } from "@tabwatch/presence";
import {
  broadcastRequest,
  broadcastView,
  type CommandView,
  commandId,
  commandQuery,
  commandRequest,
  commandView,
  pendingAfterMs,
} from "@tabwatch/protocol";
import type { Context } from "hono";
import type { z } from "zod";
import type { Principal } from "../../auth/keys.ts";
import { ApiError, throwIfDenied } from "../../base/api-error.ts";
import { hashSecret } from "../../base/secrets.ts";
import type { Engine } from "../../engine/engine.ts";
import { route, scoped } from "../../http/route.ts";
import type { Runtime } from "../../runtime.ts";
import { readCommands } from "./read-commands.ts";

const sortKeys = (_key: string, value: unknown) =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

type AnyRequest = z.output<typeof commandRequest> & z.output<typeof broadcastRequest>;

/** Whether the caller waits is no part of what it asks for. */
function orderOf({ id: _id, async: _async, ...asked }: AnyRequest, { id, role }: Principal): Order {
  const { name, args, timeoutMs, wait, tab, term, user, load } = asked;
  const fingerprint = hashSecret(JSON.stringify(asked, sortKeys));
  return {
    name,
    argsJson: JSON.stringify(args),
    timeoutMs,
    wait,
    tab,
    term,
    user,
    load,
    fingerprint,
    caller: { id, role },
  };
}

const statusOf = (...commands: CommandView[]) => (commands.some(({ outcome }) => outcome === "pending") ? 202 : 200);

/** A Blob's URL is a path on the public origin. Without the prefix it would lead to the app that shares that origin. */
function underPrefix({ publicUrl }: Runtime, command: CommandView): CommandView {
  if (!command.blob) return command;
  const value = command.value as { url: string };
  return { ...command, value: { ...value, url: new URL(publicUrl + value.url).pathname } };
}

export const noSuchCommand = () => new ApiError(404, "not-found", "This room has no command with that id.");

export function commandIdOf(c: Context) {
  const { data } = commandId.safeParse(c.req.param("id"));
  if (!data) throw noSuchCommand();
  return data;
}

export async function readCommand(engine: Engine, room: string, id: string, waitMs: number) {
  const { found } = await engine.decide({ room, command: id }, () => ({ found: engine.outcomeOf(room, id, waitMs) }));
  if (!found) throw noSuchCommand();
  return found;
}

/** A caller that gave no id must still be able to ask what became of its command. */
const naming = (id: string) => (error: unknown) => {
  if (!(error instanceof ApiError) || error.code !== "outcome-unknown") throw error;
  throw new ApiError(error.status, error.code, `${error.message} Send it again with the id ${id}.`);
};

export const commandRoutes = [
  route({
    name: "runCommand",
    summary: "Run a command in the room's leader, or in one tab",
    method: "POST",
    path: "/api/rooms/:room/commands",
    access: "caller",
    body: commandRequest,
    answer: commandView,
    statuses: [200, 202],
    async handle({ c, engine, principal, runtime, room, body }) {
      const id = body.id ?? crypto.randomUUID();
      const { outcome } = await engine
        .decide({ room, command: id, tabs: body.tab ? [body.tab] : [], user: body.user }, (presence, now) => {
          throwIfDenied(presence.submit(room, id, orderOf(body, principal), now));
          return { outcome: engine.outcomeOf(room, id, body.async ? 0 : pendingAfterMs) };
        })
        .catch(naming(id));
      const command = (await outcome) ?? erasedCommand(room, id, body.name);
      c.status(statusOf(command));
      return underPrefix(runtime, command);
    },
  }),
  route({
    name: "getCommand",
    summary: "Read a command, or wait for its outcome",
    method: "GET",
    path: "/api/rooms/:room/commands/:id",
    access: "observer",
    query: commandQuery,
    answer: commandView,
    statuses: [200],
    handle: async ({ c, engine, runtime, room, query }) =>
      underPrefix(runtime, await readCommand(engine, room, commandIdOf(c), query.waitMs)),
  }),
  route({
    name: "cancelCommand",
    summary: "Cancel a command",
    method: "DELETE",
    path: "/api/rooms/:room/commands/:id",
    access: "caller",
    answer: commandView,
    statuses: [200],
    async handle({ c, engine, runtime, room }) {
      const id = commandIdOf(c);
      const command = await engine.decide({ room, command: id }, (presence, now) => {
        presence.cancel(room, id, now);
        return presence.command(room, id);
      });
      if (!command) throw noSuchCommand();
      return underPrefix(runtime, command);
    },
  }),
  route({
    name: "broadcast",
    summary: "Run a command in every matching tab",
    method: "POST",
    path: "/api/broadcasts",
    access: "caller",
    body: broadcastRequest,
    answer: broadcastView,
    statuses: [200, 202],
    async handle({ c, database, engine, principal, runtime, body }) {
      const { id = crypto.randomUUID(), room, prefix, labels } = body;
      const selector = scoped({ principal, query: { room, prefix, labels } });
      // Keys with different prefixes do not share ids, since they do not see the same tabs.
      const key = `broadcast-${hashSecret(`${principal.prefix ?? ""} ${id}`).slice(0, 32)}`;
      const targets = await engine
        .decide({ room: room ?? "", broadcast: key }, (presence, now) => {
          const made = throwIfDenied(presence.broadcast(key, selector, orderOf(body, principal), now));
          const waitMs = body.async ? 0 : pendingAfterMs;
          return made.commands.map((target) => ({
            ...target,
            outcome: engine.outcomeOf(target.room, target.id, waitMs),
          }));
        })
        .catch(naming(id));
      const stored = await readCommands(
        database,
        targets.filter(({ outcome }) => !outcome),
      );
      const results = [...stored, ...(await Promise.all(targets.flatMap(({ outcome }) => outcome ?? [])))];
      results.sort((a, b) => (`${a.room} ${a.id}` < `${b.room} ${b.id}` ? -1 : 1));
      c.status(statusOf(...results));
      return { id, results: results.map((command) => underPrefix(runtime, command)) };
    },
  }),
];
