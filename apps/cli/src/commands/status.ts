import type { RoomView, TabState } from "@tabwatch/api";
import type { Command } from "commander";
import { connect } from "../client.ts";
import { allRooms } from "../lists.ts";
import { addCommand, type JsonOption } from "../options.ts";
import { countsText, totalOf } from "../output/cells.ts";
import { printJson } from "../output/streams.ts";
import { printFields } from "../output/table.ts";

export function addStatus(program: Command) {
  addCommand(program, "status", "show the server, your key's role, and how many tabs there are", [
    "tabwatch status",
    "TABWATCH_URL=https://tabs.example.com TABWATCH_KEY=… tabwatch status",
  ]).action(async ({ json }: JsonOption) => {
    let version: string | null = null;
    const api = connect((heard) => {
      version = heard;
    });
    const { role, prefix } = await api.getSession();
    const rooms = await allRooms(api);
    const counts: RoomView["counts"] = {};
    for (const room of rooms) {
      for (const [state, count] of Object.entries(room.counts) as [TabState, number][]) {
        counts[state] = (counts[state] ?? 0) + count;
      }
    }
    if (json) return void (await printJson({ url: api.url, version, role, prefix, rooms: rooms.length, counts }));
    await printFields([
      ["url", api.url],
      ["version", version],
      ["role", role],
      ["prefix", prefix],
      ["rooms", rooms.length],
      ["tabs", totalOf(counts)],
      ["states", countsText(counts)],
    ]);
  });
}
