// What a page says about commands.
import { type ClientFrame, type CommandResult, pongMs } from "@tabwatch/protocol";
import { isWatchedOnly } from "../state/grant.ts";
import type { Command, Tab } from "../state/model.ts";
import type { Settlement } from "../state/orders.ts";
import type { HashedIdentity } from "../state/requests.ts";
import type { World } from "../state/world.ts";
import { Wakeup } from "../util/wakeup.ts";
import { offerOf, settleOrClear } from "./dispatch.ts";
import { settle } from "./ledger.ts";
import { isBuiltIn, moved, noHandler, obstacleIn } from "./obstacles.ts";

type Frame<Type> = Extract<ClientFrame, { t: Type }>;

const declining = (command: Command, tab: Tab, why: CommandResult["declined"]) =>
  why === "moved" ? moved(tab.id) : noHandler(command, tab);

/** The command that this load was told to run under that id, while a result for it still counts. */
export function awaitedFrom(tab: Tab, id: string) {
  const command = tab.home.commands.get(id);
  const its = command?.bound?.tab === tab.id && command.startedIn === tab.load.id;
  return its && (!command.settlement || command.settlement.outcome === "unknown") ? command : undefined;
}

export function receiveHandlers(world: World, tab: Tab, { handlers: listed, started }: Frame<"handlers">) {
  // A watched-only tab takes no commands, and anyone could fill its record with descriptions.
  const handlers = isWatchedOnly(tab.grant) ? listed.map(({ name }) => ({ name })) : listed;
  // biome-ignore lint/style/noRestrictedGlobals: a hash is a pure function
  const hash = Bun.hash(JSON.stringify(handlers)).toString(36);
  const load = world.editLoad(tab, hash === tab.load.handlersHash ? "transient" : "durable");
  load.handlers = handlers;
  load.handlersHash = hash;
  if (!started || !tab.socket || tab.socket.synced) return;
  tab.socket.synced = true;

  for (const command of tab.commands) {
    if (command.startedIn !== tab.load.id || started.includes(command.id)) continue;
    // Its `go` was lost with a socket that the page has since given up.
    world.editCommand(command).startedIn = null;
  }
  abortCancelled(world, tab, started);
}

export function abortCancelled(world: World, tab: Tab, started: string[]) {
  for (const id of started) if (awaitedFrom(tab, id)?.cancelled) world.tell(tab, { t: "abort", id });
}

export function receiveAccept(world: World, tab: Tab, { id, declined }: Frame<"accept">) {
  const command = tab.home.commands.get(id);
  if (!command || !tab.commands.has(command) || command.offeredOn !== tab.socket?.id) return;
  command.offeredOn = null;
  world.touch(tab);
  if (world.paused) return;
  if (declined) return settle(world, command, declining(command, tab, declined));

  // One that would overtake an earlier command is offered again, after that one.
  const next = isBuiltIn(command) ? command : tab.commands.values().find(({ startedIn }) => !startedIn);
  const wakeup = new Wakeup(world.now);
  if (next !== command || !settleOrClear(world, command, obstacleIn(tab, command, wakeup), wakeup)) return;

  const { name, argsJson, caller } = command.order;
  world.editCommand(command).startedIn = tab.load.id;
  world.journal("command-started", tab.room, tab.id, { id, name, load: tab.load.id, caller: caller.id });
  world.tell(tab, { t: "go", ...offerOf(command), args: argsJson && JSON.parse(argsJson), caller });
}

export function receiveProgress(world: World, tab: Tab, { id, progress }: Frame<"progress">) {
  const command = awaitedFrom(tab, id);
  if (!command || command.settlement) return;
  const edited = world.editCommand(command);
  edited.progress = progress;
  edited.deadlineAt = Math.max(command.deadlineAt, world.now + command.order.timeoutMs);
  // Its timer may still allow for a return after a restart.
  world.timers.set(command.timer, command.deadlineAt);
}

function settlementOf(command: Command, tab: Tab, { value = null, blob, error, declined }: CommandResult): Settlement {
  if (declined) return declining(command, tab, declined);
  if (error) return { outcome: "failed", error, because: `It ran in tab ${tab.id} and threw.` };
  return { outcome: "answered", ...(blob ? { blob } : { value }), because: `It ran in tab ${tab.id}.` };
}

export function receiveResult(world: World, tab: Tab, result: CommandResult) {
  const command = awaitedFrom(tab, result.id);
  if (command) {
    world.edit(tab, "quiet").recoversBy = world.now + pongMs;
    settle(world, command, settlementOf(command, tab, result));
  }
  world.tell(tab, { t: "settled", id: result.id });
}

/** Whether this load may upload that command's result. */
export function awaitsResult(world: World, sender: HashedIdentity, id: string) {
  const tab = world.tab(sender.room, sender.tab);
  return tab?.secretHash === sender.secretHash && tab.load.id === sender.load && awaitedFrom(tab, id) !== undefined;
}
