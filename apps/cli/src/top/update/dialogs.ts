// What a key does in a dialog.
import { targetOf } from "@tabwatch/view-model";
import { stateChoices } from "../state/choices.ts";
import type { Dialog, Model, Step } from "../state/model.ts";
import { filter, within } from "./navigation.ts";

export const isCharacter = (key: string) => [...key].length === 1;
const moved = (index: number, key: string, count: number) =>
  within(index + Number(key === "down") - Number(key === "up"), count - 1);

function edited(text: string, key: string) {
  if (key === "backspace") return [...text].slice(0, -1).join("");
  if (key === "ctrl+u") return "";
  return isCharacter(key) ? text + key : text;
}

export function pressInDialog(model: Model, dialog: Dialog, key: string): Step {
  const closed = { ...model, dialog: null };
  const change = (dialog: Dialog): Step => [{ ...model, dialog }];
  if (key === "escape") return [closed];
  switch (dialog.kind) {
    case "help":
      return [closed];
    case "search":
      if (key === "enter") return filter(closed, { search: dialog.text.trim() });
      return change({ ...dialog, text: edited(dialog.text, key) });
    case "state": {
      const choices = stateChoices(model.place.query);
      if (key === "enter") return filter(closed, { state: choices[dialog.index] ?? null });
      // A letter goes to the next state that starts with it.
      const starting = choices.flatMap((state, index) => ((state ?? "any")[0] === key.toLowerCase() ? index : []));
      const index = starting.find((index) => index > dialog.index) ?? starting[0];
      return change({ ...dialog, index: index ?? moved(dialog.index, key, choices.length) });
    }
    case "run": {
      const { tab, index, text } = dialog;
      const name = tab.commands[index]?.name;
      // It stays open until its arguments are known to be JSON.
      if (key === "enter" && name !== undefined)
        return [model, { type: "begin", intent: { kind: "run", ...targetOf(tab), name }, argumentsText: text }];
      return change({ kind: "run", tab, index: moved(index, key, tab.commands.length), text: edited(text, key) });
    }
    case "confirm": {
      const { intent } = dialog;
      const answer = key.toLowerCase();
      if (answer === "y") return [closed, { type: "begin", intent }];
      if (answer === "f" && "force" in intent)
        return change({ ...dialog, intent: { ...intent, force: !intent.force } });
      return [answer === "n" || answer === "q" ? closed : model];
    }
  }
}
