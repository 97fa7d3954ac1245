// The decisions about commands. Each names what the engine must recall for it, and resolves once it is committed.
import { erasedCommand, type Order } from "@tabwatch/presence";
import { type broadcastRequest, type commandRequest, pendingAfterMs } from "@tabwatch/protocol";
import type { z } from "zod";
import type { Principal } from "../../auth/keys.ts";
import { ApiError, throwIfDenied } from "../../base/api-error.ts";
import { hashSecret } from "../../base/secrets.ts";
import type { Database } from "../../db/database.ts";
import type { Engine } from "../../engine/engine.ts";
import type { hashIdentity } from "../../gateway/identity.ts";
import { tooManyLookUps, tooManyMessages } from "../../gateway/rate.ts";
import { scoped } from "../../http/scope.ts";
import { readCommands } from "./read-commands.ts";

const sortKeys = (_key: string, value: unknown) =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

type AnyRequest = z.output<typeof commandRequest> & z.output<typeof broadcastRequest>;

/** The fingerprint leaves out `async`, so a repeat may wait differently and still be the same command. */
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

export const noSuchCommand = () => new ApiError(404, "not-found", "This room has no command with that id.");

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

export async function runCommand(
  engine: Engine,
  room: string,
  request: z.output<typeof commandRequest>,
  caller: Principal,
) {
  const { id = crypto.randomUUID(), tab, user } = request;
  const order = orderOf(request, caller);
  const { outcome } = await engine
    .decide({ room, command: id, tabs: tab ? [tab] : [], user }, (presence, now) => {
      throwIfDenied(presence.submit(room, id, order, now));
      return { outcome: engine.outcomeOf(room, id, request.async ? 0 : pendingAfterMs) };
    })
    .catch(naming(id));
  return (await outcome) ?? erasedCommand(room, id, request.name);
}

export async function cancelCommand(engine: Engine, room: string, id: string) {
  const command = await engine.decide({ room, command: id }, (presence, now) => {
    presence.cancel(room, id, now);
    return presence.command(room, id);
  });
  if (!command) throw noSuchCommand();
  return command;
}

export async function broadcast(
  engine: Engine,
  database: Database,
  request: z.output<typeof broadcastRequest>,
  caller: Principal,
) {
  const { id = crypto.randomUUID(), room, prefix, labels } = request;
  const selector = scoped({ principal: caller, query: { room, prefix, labels } });
  const order = orderOf(request, caller);
  // Keys with different prefixes do not share ids, since they do not see the same tabs.
  const key = `broadcast-${hashSecret(`${caller.prefix ?? ""} ${id}`).slice(0, 32)}`;
  const targets = await engine
    .decide({ room: room ?? "", broadcast: key }, (presence, now) => {
      const made = throwIfDenied(presence.broadcast(key, selector, order, now));
      const waitMs = request.async ? 0 : pendingAfterMs;
      return made.commands.map((target) => ({ ...target, outcome: engine.outcomeOf(target.room, target.id, waitMs) }));
    })
    .catch(naming(id));
  const stored = await readCommands(
    database,
    targets.filter(({ outcome }) => !outcome),
  );
  const results = [...stored, ...(await Promise.all(targets.flatMap(({ outcome }) => outcome ?? [])))];
  results.sort((a, b) => (`${a.room} ${a.id}` < `${b.room} ${b.id}` ? -1 : 1));
  return { id, results };
}

/** Throws unless the sender is within its rate, and is the load whose result the command waits for. */
export async function admitUpload(
  engine: Engine,
  sender: ReturnType<typeof hashIdentity>,
  id: string,
  mayLookUpTab: () => boolean,
) {
  const within = engine.step((presence, now) => presence.charge(sender, { requests: 1 }, now));
  if (within === false) throw tooManyMessages();
  if (within === null && !mayLookUpTab()) throw tooManyLookUps();
  await engine.recall({ room: sender.room, tabs: [sender.tab], command: id });
  if (!engine.step((presence) => presence.awaitsResult(sender, id))) throw noSuchCommand();
}
