// Bugs that the simulator must catch. Each replaces one piece of a source file as that file is loaded.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";

export type Bug = {
  file: string;
  /** Must be in the file exactly once. */
  right: string;
  wrong: string;
  /** The invariant that must break. */
  caughtAs: RegExp;
  /** The stories of processes and leases alone must catch it. */
  leases?: true;
};

const sdk = "packages/client/src";
const server = "apps/server/src";
const core = "packages/presence/src";

export const bugs: Record<string, Bug> = {
  "the worker does not send an unacknowledged frame again": {
    file: `${sdk}/worker/outbox.ts`,
    right: ", ...unsettled.values()]",
    wrong: "]",
    caughtAs: /no answer in time/,
  },
  "the worker keeps a lead that it has lost": {
    file: `${sdk}/worker/worker.ts`,
    right: "lead.given = frame.leader;",
    wrong: "lead.given ||= frame.leader;",
    caughtAs: /two leaders/,
  },
  "the worker of a hung Firefox page beats only on its socket": {
    file: `${sdk}/worker/worker.ts`,
    right: "overdue ? !silentWhileHung :",
    wrong: "overdue ? false :",
    caughtAs: /a false verdict|hung is due/,
  },
  "the page forgets a command that it has started, which then runs twice": {
    file: `${sdk}/commands/runner.ts`,
    right: "runs.set(id, run);",
    wrong: "",
    caughtAs: /a command that ran twice/,
  },
  "the page does not look for unsaved work again when it is told to end": {
    file: `${sdk}/page/ending.ts`,
    right: '(objection() ?? (late ? "late" : undefined))',
    wrong: '(late ? "late" : undefined)',
    caughtAs: /unsaved work that was ended/,
  },
  "the gateway does not tell the core that a socket has closed": {
    file: `${server}/gateway/sockets.ts`,
    right: "presence.closed(socket.id, code, reason, now)",
    wrong: "{}",
    caughtAs: /no true verdict in time/,
  },
  "the gateway loses the code with which a socket was closed": {
    file: `${server}/gateway/sockets.ts`,
    right: "presence.closed(socket.id, code, reason, now)",
    wrong: 'presence.closed(socket.id, 1006, "", now)',
    caughtAs: /a false verdict|no true verdict in time/,
  },
  "the journal tells before it commits": {
    file: `${server}/engine/journal.ts`,
    right: "const entry = this.#queue[0] as Entry;",
    wrong: `const entry = this.#queue[0] as Entry;
      this.hooks.committed(this.#seq, entry.told);
      entry.told = { effects: [], settled: [] };`,
    caughtAs: /no start committed|not stored|two leaders/,
  },
  "the journal ignores the fence": {
    file: `${server}/engine/journal.ts`,
    right: "if (seq === null) {",
    wrong: "if (false) {",
    caughtAs: /no start committed|not stored|not the stored one|two leaders|a term that fell/,
  },
  "the engine answers a caller before the commit": {
    file: `${server}/engine/engine.ts`,
    right:
      "return presence.as(actor, () => decision(presence, now));\n    });\n    await this.#journal.committed(wait);",
    wrong: "return presence.as(actor, () => decision(presence, now));\n    });",
    caughtAs: /an accepted command that is not stored/,
  },
  "the engine gives tabs no time to leave a frozen writer": {
    file: `${server}/engine/engine.ts`,
    right: "mayHoldSockets ? silentSocketMs : 0",
    wrong: "0",
    caughtAs: /a false verdict/,
  },
  "the engine gives a command's outcome to a caller in another room": {
    file: `${server}/engine/outcomes.ts`,
    right: "announce(command: CommandView) {",
    wrong: `announce(command: CommandView) {
      for (const [key, waiters] of this.#waiters)
        if (key.endsWith(" " + command.id)) for (const wake of waiters) wake(command);`,
    caughtAs: /an outcome that is not the stored one/,
  },
  "a shard that moves closes the sockets of the shards that stay": {
    file: `${server}/gateway/sockets.ts`,
    right: "socket.engine === engine",
    wrong: "true",
    caughtAs: /though its shard stays/,
  },
  "gathering the shards forgets the time in which they moved": {
    file: `${server}/cluster/lease.ts`,
    right: "Math.max(...byShard)",
    wrong: "0",
    caughtAs: /time away that is forgotten/,
    leases: true,
  },
  "shards move without waiting for each other": {
    file: `${server}/cluster/sharing.ts`,
    right: "const moving = nextMove(state, placed);",
    wrong:
      "const moving = shards.find(({ holder }, shard) => holder === id && placed[shard] && placed[shard] !== holder);",
    caughtAs: /shards that move together/,
    leases: true,
  },
  "a gather starts before the coordinator has recovered": {
    file: `${server}/cluster/writer.ts`,
    right: "!coordinator.mayResign || ",
    wrong: "",
    caughtAs: /shards that do not come to rest/,
    leases: true,
  },
  "the core gives tabs no grace after a takeover": {
    file: `${core}/recovery.ts`,
    right: "tab.home.leader === tab.id ? returnMs : othersMs",
    wrong: "0",
    caughtAs: /a false verdict|a needless change of leader/,
  },
  "the core stores an event again when it is sent again": {
    file: `${core}/tabs/emits.ts`,
    right: "if (n > load.emitted ||",
    wrong: "if (true ||",
    caughtAs: /an emit stored twice/,
  },
  "the core lets a goodbye outlive its load": {
    file: `${core}/tabs/joins.ts`,
    right: "const load = newLoad(successor.load, false, successor, world.now, world.stamp);",
    wrong: `const load = newLoad(successor.load, false, successor, world.now, world.stamp);
      if (tab.load.departure?.kind === "goodbye") load.departure = tab.load.departure;`,
    caughtAs: /a false verdict|a live load was told that it is over/,
  },
  "a hang stays ongoing when its page dies": {
    file: `${core}/incidents/hangs.ts`,
    right: 'gone ? "fatal" : "ongoing"',
    wrong: '"ongoing"',
    caughtAs: /an incident that never ended/,
  },
  "each beat of a hang is an incident": {
    file: `${core}/incidents/hangs.ts`,
    right: "if (lagMs < Math.max(hang.lagMs, hungMs)) return false;",
    wrong: "return false;",
    caughtAs: /a false or doubled hang|a hang's wrong/,
  },
  "a dialog is an incident": {
    file: `${core}/incidents/hangs.ts`,
    right: "!load.dialog && !load.printing",
    wrong: "!load.printing",
    caughtAs: /a false or doubled hang/,
  },
  "the core starts a command whose args failed their check": {
    file: `${core}/commands/arguments.ts`,
    right: "return fault && refused(fault.reason, fault.because);",
    wrong: "return null;",
    caughtAs: /a badly argued command/,
  },
  "the core starts a command while its args are being checked": {
    file: `${core}/commands/arguments.ts`,
    right: 'return "Its args are being checked.";',
    wrong: "return null;",
    caughtAs: /a badly argued command/,
  },
  "the core takes a list of handlers that has not arrived for an empty one": {
    file: `${core}/commands/obstacles.ts`,
    right: "if (socket.awaitedList)",
    wrong: "if (false)",
    caughtAs: /a handler that its page has/,
  },
  "the core trusts the database to keep a list of handlers that no tab names": {
    file: `${core}/stored/batch.ts`,
    right: "tab.handlerList?.id ?? tab.load.handlersHash",
    wrong: "tab.load.handlersHash",
    caughtAs: /a list of handlers that is not stored/,
  },
  "the core lets a read-only key run any handler": {
    file: `${core}/commands/obstacles.ts`,
    right: "!handler || isReadOnly(handler)",
    wrong: "true",
    caughtAs: /a forbidden command/,
  },
  "the core takes a denial for consent": {
    file: `${core}/commands/consent.ts`,
    right: 'if (answer === "deny")',
    wrong: "if (false)",
    caughtAs: /with no consent/,
  },
  "consent for a page load covers every key": {
    file: `${core}/commands/consent.ts`,
    right: "allowed.caller === caller.id && ",
    wrong: "",
    caughtAs: /with no consent/,
  },
  "the core does not wait for a serial command that still runs": {
    file: `${core}/commands/queue.ts`,
    right: "if (load.serial !== null)",
    wrong: "if (false)",
    caughtAs: /serial commands that overlap/,
  },
  "a picked tab runs its commands in the order that they were bound": {
    file: `${core}/commands/picking.ts`,
    right: "putInOrder(world, tab);",
    wrong: "",
    caughtAs: /started out of order/,
  },
  "an exclusive hold spares commands that have a tab": {
    file: `${core}/rooms/exclusive.ts`,
    right: "if (!holder || holder.key",
    wrong: "if (tab || !holder || holder.key",
    caughtAs: /a held command that ran/,
  },
  "a hold is no longer exclusive after a takeover": {
    file: `${core}/stored/codec.ts`,
    right: "({ ...holder, exclusive, generation",
    wrong: "({ ...holder, exclusive: false, generation",
    caughtAs: /a held command that ran|two keys that held/,
  },
  "two keys can hold one tab exclusively": {
    file: `${core}/rooms/exclusive.ts`,
    right: "&& overlap(other, wanted)",
    wrong: "&& false",
    caughtAs: /two keys that held/,
  },
  "a person's Stop is forgotten at a takeover": {
    file: `${core}/stored/codec.ts`,
    right: "stops: unlessEmpty(tab.stops),",
    wrong: "stops: [],",
    caughtAs: /a stopped agent's command/,
  },
  "the page takes a denial for consent": {
    file: `${sdk}/commands/consent.ts`,
    right: 'answer === "once" || answer === "load" ? answer : "deny"',
    wrong: 'answer === "load" ? answer : "once"',
    caughtAs: /with no consent/,
  },
};

export const pathOf = ({ file }: Bug) => resolve(import.meta.dir, "../../..", file);

/** The bug's file with the bug in it. */
export function plantedSource(bug: Bug) {
  const pieces = readFileSync(pathOf(bug), "utf8").split(bug.right);
  if (pieces.length === 2) return pieces.join(bug.wrong);
  throw new Error(
    `Update planted/bugs.ts: ${bug.file} has ${pieces.length - 1} copies of ${JSON.stringify(bug.right)}.`,
  );
}
