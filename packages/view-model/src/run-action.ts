import {
  ApiError,
  type Client,
  type CommandView,
  didNothing,
  type RoomEnding,
  retrying,
  type TabwatchError,
} from "@tabwatch/api";
import { sleep } from "@tabwatch/api/retry";
import { endHandlersMs, endMs } from "@tabwatch/protocol/constants";
import type { Action, Standing } from "./actions.ts";
import { closeStanding, dueToClose } from "./close-status.ts";
import { commandStanding, operatorTimeoutMs } from "./commands.ts";
import { leftOpenBy, shortId, totalOf } from "./format.ts";
import { quietOutageMs } from "./live-queries.ts";

/** A restart is over by then. An action is not sent later than this, since the operator may no longer want it. */
const resendMs = 8000;
const lookMs = 500;

type Of<Kind> = Action & { kind: Kind };
type Context = { api: Client; report(standing: Standing): void; signal: AbortSignal; accepted?: boolean };

export const answerLost: Standing = {
  status: "unknown",
  text: "The answer was lost, so this may or may not have happened. Finding out…",
};

function endingStanding(ending: RoomEnding): Standing {
  const leftOpen = leftOpenBy(ending);
  const listed = (title: string, names: string[]) => (names.length > 0 ? ` ${title}: ${names.join(", ")}.` : "");
  const slow = Object.keys(ending.reasons).filter((id) => !leftOpen.includes(id));
  const whys = leftOpen.map((id) => `${shortId(id)} (${ending.reasons[id]})`);
  const text = `${ending.acknowledged.length} ended.${listed("Still ending", slow.map(shortId))}${listed("Not ended", whys)}`;
  return { status: leftOpen.length > 0 ? "failed" : "done", text, ending };
}

async function send(action: Action, { api, signal }: Context): Promise<Standing> {
  const { room, id } = action;
  switch (action.kind) {
    case "run": {
      const { tab, name, args } = action;
      const request = { id, tab, name, args, timeoutMs: operatorTimeoutMs, async: true };
      return commandStanding(await api.sendCommand(room, request, { signal }));
    }
    case "lead":
      return { status: "done", text: `It leads, in term ${(await api.setLeader(room, action.tab, { signal })).term}.` };
    case "close":
      return dueToClose((await api.closeTab(room, action.tab, action, { signal })).closesAt);
    case "restore":
      await api.restoreTab(room, action.tab, { signal });
      return { status: "done", text: "The close is taken back." };
    case "end":
      return endingStanding(await api.endRoom(room, action, { signal }));
  }
}

/** These have no id on the server, so they are never sent again. What holds now is read instead. */
async function observe(action: Exclude<Action, Of<"run" | "close">>, { api, signal }: Context): Promise<Standing> {
  const found = (done: boolean, text: string): Standing => ({
    status: done ? "done" : "failed",
    text: `The answer was lost. ${text}`,
  });
  if (action.kind === "end") {
    await sleep(endMs + endHandlersMs, signal);
    const { counts } = await api.getRoom(action.room, { signal });
    const open = totalOf(counts);
    return found(open === 0, `Tabs open in the room now: ${open}.`);
  }
  const tab = await api.getTab(action.room, action.tab, { signal });
  if (action.kind === "lead") return found(tab.leader, tab.leader ? "It leads now." : "It does not lead now.");
  const { status, text } = await closeStanding(api, tab, { signal });
  return found(status === "failed", text);
}

async function followClose({ room, tab }: Of<"close">, context: Context): Promise<Standing> {
  const { api, report, signal } = context;
  let { accepted } = context;
  let heardAt = performance.now();
  let said = "";
  function say(standing: Standing) {
    if (said !== JSON.stringify(standing)) report(standing);
    said = JSON.stringify(standing);
  }
  const away: Standing = { status: "unknown", text: "The server is away, so this may or may not have ended it." };
  const onRetry = () => performance.now() - heardAt > quietOutageMs && say(away);
  const look = async () => closeStanding(api, await api.getTab(room, tab, { signal }), { signal, accepted });
  for (; ; await sleep(lookMs, signal)) {
    const standing = await retrying(look, { signal, onRetry });
    if (standing.status !== "working") return standing;
    accepted = true;
    heardAt = performance.now();
    say(standing);
  }
}

async function followCommand({ room, id }: Of<"run">, { api, report, signal }: Context): Promise<Standing> {
  const onProgress = (command: CommandView) => report(commandStanding(command));
  try {
    return commandStanding(
      await api.awaitCommand(room, id, { signal, onProgress, onRetry: () => report(answerLost), patienceMs: Infinity }),
    );
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
    return { status: "unsent", text: "The server has no record of it. Sending it again cannot run it twice." };
  }
}

async function settle(action: Action, context: Context) {
  const { report, signal } = context;
  try {
    if (action.kind === "run") report(await followCommand(action, context));
    else if (action.kind === "close") report(await followClose(action, context));
    else report(await retrying(() => observe(action, context), { signal }));
  } catch (error) {
    if (!signal.aborted)
      report({ status: "unknown", text: `This may or may not have happened: ${(error as Error).message}` });
  }
}

/** Settles an action that may have been sent, by reading alone. It reports as `runAction` does. */
export const resolveAction = (api: Client, action: Action, report: Context["report"], signal: AbortSignal) =>
  settle(action, { api, report, signal });

/** Reports each standing of the action up to its last, and never rejects. Only its signal stops it. */
export async function runAction(api: Client, action: Action, report: Context["report"], signal: AbortSignal) {
  const context: Context = { api, report, signal };
  const resendUntil = performance.now() + resendMs;
  let inDoubt = false;
  const onRetry = (error: TabwatchError) => {
    inDoubt ||= !didNothing(error);
    if (inDoubt) report(answerLost);
    if ((inDoubt && action.kind !== "run") || performance.now() > resendUntil) throw error;
  };

  report({ status: "working", text: "Sending…" });
  try {
    const answer = await retrying(() => send(action, context), { signal, onRetry }).catch((error) => {
      if (!inDoubt) throw error;
    });
    if (answer) report(answer);
    if (answer && answer.status !== "working") return;
    context.accepted = answer !== undefined;
  } catch (error) {
    if (!signal.aborted) report({ status: "failed", text: `Nothing was done: ${(error as Error).message}` });
    return;
  }
  await settle(action, context);
}
