import type { Client, CloseView, Force, RoomEnding } from "@tabwatch/api";
import { patiently, sleep } from "@tabwatch/api/retry";
import { closeStanding, leftOpenBy, reasonText, shortId } from "@tabwatch/view-model";
import type { Command } from "commander";
import { connect } from "../base/client.ts";
import { exitCodes, Failure } from "../base/exit.ts";
import { findTabId } from "../base/lists.ts";
import { addCommand, type JsonOption } from "../base/options.ts";
import { idCell, timeCell } from "../output/cells.ts";
import { operands } from "../output/shell.ts";
import { printJson, say } from "../output/streams.ts";
import { type Column, printFields, printTable } from "../output/table.ts";

const forceHelp = "also a tab with unsaved work or a running command, and one that cannot answer";

const lookMs = 500;

/** A forced close of a tab that cannot answer has no deadline. */
const awaitsAnswer = ({ outcome, force, reason }: CloseView) => outcome === "ending" && force && reason !== "ending";

async function sayOutcome(api: Client, room: string, tab: string, accepted: CloseView, json?: boolean) {
  let close = accepted;
  while (closeStanding(close).status === "working" && !awaitsAnswer(close)) {
    await sleep(lookMs);
    close = await patiently(() => api.getClose(room, tab, accepted.id));
  }
  if (json) await printJson(close);
  const { status, text } = closeStanding(close);
  if (status === "failed") throw new Failure(text, exitCodes.notRun);
  if (status === "working") throw new Failure(text, exitCodes.pending);
  say(text);
}

export function addClose(program: Command) {
  addCommand(program, "close <room> <tab>", "end a tab in a few seconds, unless it is restored", [
    "tabwatch close dev 3f2a",
  ])
    .option("--force", forceHelp)
    .option(
      "--wait",
      "wait to say what became of it, and exit with 3 if the tab was kept, or 5 if it has yet to answer",
    )
    .action(async (room: string, tab: string, { json, force, wait }: JsonOption & Force & { wait?: boolean }) => {
      const api = connect();
      const id = await findTabId(api, room, tab);
      const { unsaved } = await api.getTab(room, id);
      const closing = await api.closeTab(room, id, { force });
      if (json && !wait) return void (await printJson(closing));
      if (!json) await printFields([["closes", timeCell(closing.closesAt)]]);
      if (unsaved)
        say(`It has unsaved work, ${force ? "which will be lost" : "and will stay open unless that is saved first"}.`);
      if (closing.outcome === "pending") say(`To keep it: tabwatch restore ${operands(room, shortId(id))}`);
      else if (!wait) say(closeStanding(closing).text);
      if (wait) await sayOutcome(api, room, id, closing, json);
    });

  addCommand(program, "restore <room> <tab>", "take a close back", ["tabwatch restore dev 3f2a"]).action(
    async (room: string, tab: string, { json }: JsonOption) => {
      const api = connect();
      const restored = await api.restoreTab(room, await findTabId(api, room, tab));
      if (json) await printJson(restored);
      else if (restored.closesAt)
        say(`It has no close now, but nobody holds it, so it is reaped at ${restored.closesAt}.`);
      else say(`Tab ${shortId(restored.id)} stays open.`);
    },
  );
}

type Answer = { id: string; answer: Exclude<keyof RoomEnding, "reasons">; why: string | undefined };

const columns: Column<Answer>[] = [
  { title: "tab", value: ({ id }) => idCell(id) },
  {
    title: "answer",
    value: ({ answer }) => ({ text: answer, colour: answer === "acknowledged" ? "green" : "yellow" }),
  },
  { title: "why", value: ({ why }) => why },
];

export function addEnd(program: Command) {
  addCommand(program, "end <room>", "end every tab of a room now", ["tabwatch end dev", "tabwatch end dev --force"])
    .option("--force", forceHelp)
    .action(async (room: string, { json, force }: JsonOption & Force) => {
      const ending = await connect().endRoom(room, { force });
      const rows = (["acknowledged", "declined", "silent"] as const).flatMap((answer) =>
        ending[answer].map((id) => ({ id, answer, why: ending.reasons[id] })),
      );
      await (json ? printJson(ending) : printTable(columns, rows, `Room ${room} has no open tabs.`));
      const leftOpen = leftOpenBy(ending);
      const whys = [...new Set(leftOpen.map((id) => reasonText(ending.reasons[id] as string)))].join(" ");
      const next = force ? "" : " --force ends them, and loses any unsaved work.";
      if (leftOpen.length > 0)
        throw new Failure(`${leftOpen.length} of ${rows.length} tabs did not end. ${whys}${next}`, exitCodes.notRun);
      if (ending.forced) {
        const pending = `${ending.forced.length} of ${rows.length} tabs are told to end, and do so as soon as they answer.`;
        if (Object.values(ending.reasons).some((why) => why !== "ending"))
          throw new Failure(pending, exitCodes.pending);
        say(pending);
      }
    });
}
