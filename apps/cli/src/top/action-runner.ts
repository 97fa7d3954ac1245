// Runs the operator's actions. A command's arguments stay here, so that they never reach the model or a recording.
import { type Client, newId } from "@tabwatch/api";
import { parseArgs } from "@tabwatch/protocol/constants";
import { type Action, awaitLateResult, commandText, type Intent, runAction, type Standing } from "@tabwatch/view-model";
import { safeJson } from "../output/text.ts";
import type { Send, ShownStanding } from "./state/messages.ts";

const maxOutputLength = 4000;

function shown({ status, text, closesAt, accepted, command }: Standing): ShownStanding {
  if (!command) return { status, text, closesAt, accepted };
  const given = command.outcome === "pending" ? command.progress : command.value;
  const output = command.error
    ? commandText(command)
    : given === undefined || given === null
      ? undefined
      : safeJson(given);
  const cut = output && output.length > maxOutputLength ? `${output.slice(0, maxOutputLength)}…` : output;
  // Where the handler has spoken, the server's own sentence adds nothing.
  return { status, text: output ? command.outcome : text, output: cut };
}

export function createActionRunner(api: Client, send: Send, signal: AbortSignal) {
  const unsent = new Map<string, Action>();

  async function carry(action: Action) {
    let last: Standing | undefined;
    const report = (standing: Standing) => {
      last = standing;
      if (standing.status === "unsent") unsent.set(action.id, action);
      send({ type: "standing", id: action.id, standing: shown(standing) });
    };
    await runAction(api, action, report, signal);
    const late = last && (await awaitLateResult(api, last, signal));
    if (late) report(late);
  }

  return {
    begin(intent: Intent, argumentsText = "") {
      let args: unknown;
      try {
        args = argumentsText.trim() ? parseArgs(argumentsText.trim()) : undefined;
      } catch (error) {
        // The parser's own message quotes what was typed.
        const notJson = 'That is not JSON. An example: {"text": "Hello"}';
        return send({
          type: "bad-arguments",
          why: error instanceof SyntaxError ? notJson : "Write a number beyond 2^53 as a string.",
        });
      }
      const action = { ...intent, id: newId() };
      send({ type: "began", action });
      void carry(action.kind === "run" ? { ...action, args } : action);
    },
    resend(id: string) {
      const action = unsent.get(id);
      unsent.delete(id);
      if (action) void carry(action);
    },
  };
}
