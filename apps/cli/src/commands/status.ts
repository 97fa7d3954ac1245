import type { Overview } from "@tabwatch/api";
import { crashNote, givenUpCount, shownState, tabName, totalOf, wasGivenUp, wereGivenUp } from "@tabwatch/view-model";
import type { Command } from "commander";
import { connect } from "../base/client.ts";
import { addCommand, type JsonOption } from "../base/options.ts";
import { countsText } from "../output/cells.ts";
import { printJson } from "../output/streams.ts";
import { type Cell, printFields, type Value } from "../output/table.ts";

type Field = [name: string, value: Value];

function troubleCell(tab: Overview["attention"][number]): Cell {
  const notes = [shownState(tab), wasGivenUp(tab) && "given up", crashNote(tab)];
  const verdict = notes.filter(Boolean).join(", ");
  return { text: `${tab.room} ${tab.id} ${verdict}`, brief: `${tabName(tab).text}: ${verdict}` };
}

export function addStatus(program: Command) {
  addCommand(program, "status", "show the servers, your key's role, and which tabs are in trouble", [
    "tabwatch status",
    "TABWATCH_URL=https://tabs.example.com TABWATCH_KEY=… tabwatch status",
  ]).action(async ({ json }: JsonOption) => {
    let version: string | null = null;
    const api = connect((heard) => {
      version = heard;
    });
    const { role, prefix } = await api.getSession();
    // A key with a prefix may not see the servers.
    const [overview, roster] = await Promise.all([api.getOverview(), prefix === null ? api.listServers() : null]);
    const servers = roster?.servers ?? null;
    if (json) return void (await printJson({ url: api.url, version, role, prefix, ...overview, servers }));
    const { counts, attention, missingRooms, more } = overview;
    await printFields([
      ["url", api.url],
      ["version", version],
      ["role", role],
      ["prefix", prefix],
      ...(servers ?? []).map(({ id, role, version }): Field => [role, `${id} version ${version}`]),
      ["tabs", totalOf(counts)],
      ["states", countsText(overview)],
      ...(overview.givenUp ? [["silent", wereGivenUp(givenUpCount(overview))] as Field] : []),
      ...missingRooms.map(({ room }): Field => ["missing", room]),
      ...attention.map((tab): Field => ["trouble", troubleCell(tab)]),
      ...(more ? [["more", "Not all trouble is listed. See: tabwatch tabs --state STATE"] as Field] : []),
    ]);
  });
}
