import { type Intent, mayDo, nameInAction, shownState, titleOf } from "@tabwatch/view-model";
import { stateChoices } from "../state/choices.ts";
import type { Dialog, Model } from "../state/model.ts";
import { flagsOf, stateSpan } from "./format.ts";
import {
  around,
  filled,
  indented,
  joined,
  type Line,
  ofHeight,
  quiet,
  rule,
  span,
  strong,
  withCursor,
  wrapped,
} from "./line.ts";

const keys: [key: string, does: string, kind?: Intent["kind"]][] = [
  ["1-5 Tab", "change screen"],
  ["↑ ↓ j k", "move"],
  ["g G", "first, last row"],
  ["Enter →", "open"],
  ["Esc ←", "clear filters, back"],
  ["n p", "next, previous page"],
  ["[ ]", "earlier, later load"],
  ["/", "search"],
  ["s", "filter by state"],
  ["o b", "loads, baseline"],
  ["e", "resize the events"],
  ["r", "run a command", "run"],
  ["c", "open tab's commands"],
  ["l", "give the lead", "lead"],
  ["x", "close the tab", "close"],
  ["u", "undo a close", "restore"],
  ["X", "end the whole room", "end"],
  ["d", "dismiss an action", "run"],
  ["Ctrl+Z", "suspend"],
  ["q", "quit"],
];

function help({ role }: Model): Line[] {
  const entries = keys
    .filter(([, , kind]) => !kind || mayDo(role, kind))
    .map(([key, does]) => [...filled([strong(key)], 8), ...filled([span(does)], 21)]);
  const half = Math.ceil(entries.length / 2);
  return indented(entries.slice(0, half).map((entry, row) => [...entry, ...(entries[half + row] ?? [])]));
}

/** The end of what was typed, since that is where the typing goes on. */
export function input(label: string, text: string, width: number): Line {
  const room = width - label.length - 2;
  let shown = [...text].slice(-room);
  while (Bun.stringWidth(shown.join("")) > room) shown = shown.slice(1);
  return [strong(label), span(shown.join("")), span("▏")];
}

function menu(items: Line[], index: number, width: number, height: number) {
  const lines = items.map((item, row) => withCursor(item, row === index, width));
  return around(lines, index, height);
}

function consequenceOf(intent: Intent) {
  if (!("force" in intent)) return "The present leader loses the lead at once.";
  const when =
    intent.kind === "close" ? "It ends after a short wait, in which u undoes this." : "This cannot be undone.";
  return `${when} ${intent.force ? "UNSAVED WORK WILL BE LOST." : "A tab that has unsaved work, runs a command or cannot answer is kept."}`;
}

/** What covers the screen's body. A search covers only the last line. */
export function dialogLines(model: Model, dialog: Exclude<Dialog, { kind: "search" }>, height: number): Line[] {
  const width = model.size.columns;
  const heading = (title: string, note = "") => rule([strong(title)], note ? [quiet(note)] : [], width);
  switch (dialog.kind) {
    case "help":
      return [heading("Keys"), ...help(model)];
    case "state": {
      const items = stateChoices(model.place.query).map((state) => [
        state ? stateSpan(state) : span(model.place.query.search ? "any state" : "no filter"),
      ]);
      return [
        heading("Filter by state", `${dialog.index + 1}/${items.length}`),
        ...menu(items, dialog.index, width, height - 1),
      ];
    }
    case "run": {
      const { tab, index, text, problem } = dialog;
      const items = tab.commands.map(({ name, description }) => [span(name), quiet(`  ${description ?? ""}`)]);
      return [
        heading(`Run in ${nameInAction(tab)} of ${tab.room}`, `${index + 1}/${items.length}`),
        ...ofHeight(menu(items, index, width, height - 4), Math.min(items.length + 1, height - 3)),
        ...indented([input("Arguments (JSON, optional): ", text, width - 2), [span(problem ?? "", "bad")]]),
      ];
    }
    case "confirm": {
      const { intent, tab } = dialog;
      const forced = "force" in intent && intent.force;
      return [
        heading("Confirm"),
        [],
        ...indented([
          ...wrapped(`${titleOf(intent)}?`, width - 3, "strong"),
          ...(tab
            ? [
                joined([
                  [stateSpan(shownState(tab))],
                  ...flagsOf(model, tab),
                  ...[tab.user, tab.url].map((text) => (text ? [span(text)] : [])),
                ]),
              ]
            : []),
          [],
          ...wrapped(consequenceOf(intent), width - 3, forced ? "bad" : undefined),
        ]),
      ];
    }
  }
}
