import {
  ApiError,
  type Client,
  type CommandView,
  didNothing,
  type RoomEnding,
  retrying,
  type TabwatchError,
} from "@tabwatch/api";
import { endHandlersMs, endMs } from "@tabwatch/protocol/constants";
import type { Action, Standing } from "./actions.ts";
import { shortId } from "./words.ts";

/** A restart is over by then. Later, the operator may no longer want what they asked for. */
const resendMs = 8000;

type Of<Kind> = Extract<Action, { kind: Kind }>;
type Context = { api: Client; report(standing: Standing): void; signal: AbortSignal };

export const answerLost: Standing = {
  status: "unknown",
  text: "The answer was lost, so this may or may not have happened. Finding out…",
};

function standingOf(command: CommandView): Standing {
  const { outcome, error, because } = command;
  const statuses = {
    pending: "working",
    answered: "done",
    failed: "failed",
    refused: "failed",
    stale: "failed",
    unknown: "unknown",
  } as const;
  return { status: statuses[outcome], text: `${outcome}: ${error ? error.message : because}`, command };
}

function endingStanding(ending: RoomEnding): Standing {
  const kept = Object.entries(ending.reasons).map(([id, why]) => `${shortId(id)} (${why})`);
  const text = `${ending.acknowledged.length} ended.${kept.length > 0 ? ` Not ended: ${kept.join(", ")}.` : ""}`;
  return { status: kept.length > 0 ? "failed" : "done", text, ending };
}

const closing = (closesAt: string): Standing => ({ status: "done", text: "It will be asked to end.", closesAt });

async function send(action: Action, { api, signal }: Context): Promise<Standing> {
  const { room, id } = action;
  switch (action.kind) {
    case "run": {
      const { tab, name, args } = action;
      return standingOf(await api.sendCommand(room, { id, tab, name, args, async: true }, { signal }));
    }
    case "lead":
      return { status: "done", text: `It leads, in term ${(await api.setLeader(room, action.tab, { signal })).term}.` };
    case "close":
      return closing((await api.closeTab(room, action.tab, action, { signal })).closesAt);
    case "restore":
      await api.restoreTab(room, action.tab, { signal });
      return { status: "done", text: "The close is taken back." };
    case "end":
      return endingStanding(await api.endRoom(room, action, { signal }));
  }
}

/** These have no id on the server, so they are never sent again. What holds now is read instead. */
async function observe(action: Exclude<Action, Of<"run">>, { api, signal }: Context): Promise<Standing> {
  const found = (done: boolean, text: string): Standing => ({
    status: done ? "done" : "failed",
    text: `The answer was lost. ${text}`,
  });
  if (action.kind === "end") {
    await new Promise((resolve) => setTimeout(resolve, endMs + endHandlersMs));
    const { counts } = await api.getRoom(action.room, { signal });
    const open = Object.values(counts).reduce((sum, count) => sum + count, 0);
    return found(open === 0, `Tabs open in the room now: ${open}.`);
  }
  const tab = await api.getTab(action.room, action.tab, { signal });
  if (action.kind === "lead") return found(tab.leader, tab.leader ? "It leads now." : "It does not lead now.");
  if (tab.gone) return found(action.kind === "close", `It is ${tab.state} now.`);
  if (tab.ending) return found(action.kind === "close", "It has been told to end.");
  const done = (action.kind === "close") === (tab.closesAt !== null);
  return tab.closesAt
    ? { ...found(done, "It is due to end."), closesAt: tab.closesAt }
    : found(done, "It is not due to end.");
}

async function follow({ room, id }: Of<"run">, { api, report, signal }: Context): Promise<Standing> {
  const onProgress = (command: CommandView) => report(standingOf(command));
  try {
    return standingOf(
      await api.awaitCommand(room, id, { signal, onProgress, onRetry: () => report(answerLost), patienceMs: Infinity }),
    );
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
    return { status: "unsent", text: "The server has no record of it. Sending it again cannot run it twice." };
  }
}

/** Settles an action that may have been sent, by reading alone. It reports as `carryOut` does. */
export async function findOut(api: Client, action: Action, report: Context["report"], signal: AbortSignal) {
  const context = { api, report, signal };
  try {
    report(
      await (action.kind === "run" ? follow(action, context) : retrying(() => observe(action, context), { signal })),
    );
  } catch (error) {
    if (!signal.aborted)
      report({ status: "unknown", text: `This may or may not have happened: ${(error as Error).message}` });
  }
}

/** Reports each standing of the action up to its last, and never rejects. Only its signal stops it. */
export async function carryOut(api: Client, action: Action, report: Context["report"], signal: AbortSignal) {
  const context = { api, report, signal };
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
    if (answer && answer.status !== "working") return report(answer);
  } catch (error) {
    if (!signal.aborted) report({ status: "failed", text: `Nothing was done: ${(error as Error).message}` });
    return;
  }
  await findOut(api, action, report, signal);
}
