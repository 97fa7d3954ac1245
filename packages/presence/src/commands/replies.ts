// What a page says about commands.
import { type ClientFrame, type CommandResult, pongMs } from "@tabwatch/protocol";
import { isWatchedOnly } from "../tabs/capacity.ts";
import { Deadlines } from "../util/wakeup.ts";
import type { Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import { clear, offerOf } from "./dispatch.ts";
import { settle } from "./ledger.ts";
import type { Command, Ending } from "./view.ts";
import { isBuiltIn, moved, noHandler, obstacleIn } from "./obstacles.ts";

type Frame<Type> = Extract<ClientFrame, { t: Type }>;

const declining = (command: Command, tab: Tab, why: CommandResult["declined"]) =>
  why === "moved" ? moved(tab.id) : noHandler(command, tab);

/** The command that this load was told to run under that id, while a result for it still counts. */
export function awaitedFrom(tab: Tab, id: string) {
  const command = tab.home.commands.get(id);
  const its = command?.bound?.tab === tab.id && command.startedIn === tab.load.id;
  return its && (!command.ending || command.ending.outcome === "unknown") ? command : undefined;
}

export function receiveHandlers(world: World, tab: Tab, { handlers: listed, started }: Frame<"handlers">) {
  // A watched-only tab takes no commands, and anyone could fill its record with descriptions.
  const handlers = isWatchedOnly(tab.grant) ? listed.map(({ name }) => ({ name })) : listed;
  // biome-ignore lint/style/noRestrictedGlobals: a hash is a pure function
  const hash = Bun.hash(JSON.stringify(handlers)).toString(36);
  if (hash !== tab.load.handlersHash) world.store(tab);
  tab.load.handlers = handlers;
  tab.load.handlersHash = hash;
  world.touchedTabs.add(tab);
  if (!started || !tab.socket || tab.socket.synced) return;
  tab.socket.synced = true;

  for (const command of tab.commands) {
    if (command.startedIn !== tab.load.id || started.includes(command.id)) continue;
    // Its `go` was lost with a socket that the page has since given up.
    command.startedIn = null;
    world.changes.commands.add(command);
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
  world.touchedTabs.add(tab);
  if (world.paused) return;
  if (declined) return settle(world, command, declining(command, tab, declined));

  // One that would overtake an earlier command is offered again, after that one.
  const next = isBuiltIn(command) ? command : tab.commands.values().find(({ startedIn }) => !startedIn);
  const deadlines = new Deadlines(world.now);
  if (next !== command || !clear(world, command, obstacleIn(tab, command, deadlines), deadlines)) return;

  const { name, argsJson, caller } = command.order;
  command.startedIn = tab.load.id;
  world.changes.commands.add(command);
  world.journal("command-started", tab.room, tab.id, { id, name, load: tab.load.id, caller: caller.id });
  world.tell(tab, { t: "go", ...offerOf(command), args: argsJson && JSON.parse(argsJson), caller });
}

export function receiveProgress(world: World, tab: Tab, { id, progress }: Frame<"progress">) {
  const command = awaitedFrom(tab, id);
  if (!command || command.ending) return;
  command.progress = progress;
  command.deadlineAt = Math.max(command.deadlineAt, world.now + command.order.timeoutMs);
  // Its timer may still allow for a return after a restart.
  world.timers.set(command.timer, command.deadlineAt);
  world.changes.commands.add(command);
}

function endingOf(command: Command, tab: Tab, { value = null, blob, error, declined }: CommandResult): Ending {
  if (declined) return declining(command, tab, declined);
  if (error) return { outcome: "failed", error, because: `It ran in tab ${tab.id} and threw.` };
  return { outcome: "answered", ...(blob ? { blob } : { value }), because: `It ran in tab ${tab.id}.` };
}

export function receiveResult(world: World, tab: Tab, result: CommandResult) {
  const command = awaitedFrom(tab, result.id);
  if (command) {
    tab.recoversBy = world.now + pongMs;
    settle(world, command, endingOf(command, tab, result));
  }
  world.tell(tab, { t: "settled", id: result.id });
}
