import type { InspectedLoad, TabLoadView } from "@tabwatch/api";
import { endingOf, megabytes, shortId, shownState } from "@tabwatch/view-model";
import type { Command } from "commander";
import { connect } from "../base/client.ts";
import { Failure } from "../base/exit.ts";
import { allPages, findTabId } from "../base/lists.ts";
import { addCommand, type JsonOption } from "../base/options.ts";
import { stateCell, timeCell } from "../output/cells.ts";
import { printJson } from "../output/streams.ts";
import { type Column, printFields, printTable, type Value } from "../output/table.ts";

const columns: Column<TabLoadView>[] = [
  { title: "load", value: ({ id }) => ({ text: id, brief: shortId(id) }) },
  { title: "loaded", value: ({ loadedAt }) => timeCell(loadedAt) },
  { title: "began", value: ({ navigation }) => navigation },
  { title: "state", value: (load) => stateCell(load.state && shownState({ ...load, state: load.state })) },
  { title: "end", value: endingOf, shrinksTo: 14 },
  { title: "url", value: ({ url }) => url, shrinksTo: 20 },
  { title: "build", value: ({ build }) => build },
];

function fieldsOf(load: InspectedLoad): [string, Value][] {
  const each = (name: string, values = ["not kept"]) => values.map((value): [string, Value] => [name, value]);
  const heaps = load.samples?.flatMap(({ at, heapBytes }) =>
    heapBytes === undefined ? [] : `${at} ${megabytes(heapBytes)}`,
  );
  return [
    ...columns.map(({ title, value }): [string, Value] => [title, value(load)]),
    ["browser", load.browser],
    ["ended", timeCell(load.endedAt)],
    ["because", load.because],
    ...each("heap", heaps),
    ...each(
      "error",
      load.errors?.map(({ at, message }) => `${at} ${message}`),
    ),
  ];
}

export function addLoads(program: Command) {
  addCommand(program, "loads <room> <tab> [load]", "list a tab's page loads, or show one with its errors and heap", [
    "tabwatch loads dev 3f2a",
    "tabwatch loads dev 3f2a 91c0",
  ]).action(async (room: string, typed: string, load: string | undefined, { json }: JsonOption) => {
    const api = connect();
    const tab = await findTabId(api, room, typed);
    const loads = (await allPages((page) => api.listTabLoads(room, tab, page))).flatMap((page) => page.loads);
    if (load === undefined)
      return void (await (json ? printJson({ loads, next: null }) : printTable(columns, loads, "No load is kept.")));
    if (!load) throw new Failure("The load's id is empty.");
    const [match, ...others] = loads.filter(({ id }) => id.startsWith(load.toLowerCase()));
    if (!match) throw new Failure(`The tab has no load whose id starts with ${load}.`);
    if (others.length > 0) throw new Failure(`${load} matches ${others.length + 1} loads, so type more of the id.`);
    const found = await api.getTabLoad(room, tab, match.id);
    await (json ? printJson(found) : printFields(fieldsOf(found)));
  });
}
