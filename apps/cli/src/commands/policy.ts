import type { Policy } from "@tabwatch/api";
import { defaultGraceMs } from "@tabwatch/protocol/constants";
import type { Command } from "commander";
import { connect } from "../base/client.ts";
import { Failure } from "../base/exit.ts";
import { addCommand, durationMs, type JsonOption, nonEmpty, wholeNumber } from "../base/options.ts";
import { unitsMs } from "../output/cells.ts";
import { printJson } from "../output/streams.ts";
import { printFields } from "../output/table.ts";

type Timing = "release" | "unviewed" | "unused" | "close" | "grace" | "expect";
type Options = JsonOption &
  Partial<Record<Timing, number>> & { failover?: number | "never"; extras?: Policy["extras"] };

const timeOrZero = (text: string) => (/^\s*0+\s*(ms|[smhd])?\s*$/i.test(text) ? 0 : durationMs(text));
const timeOrNever = (text: string) => (text.trim().toLowerCase() === "never" ? "never" : timeOrZero(text));

/** As it can be typed back. */
function timeText(ms: number) {
  const [unit, size] = Object.entries(unitsMs).find(([, size]) => ms >= size && ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}

function expectation({ expect, grace }: Options, current: Policy["expect"]) {
  if (expect === undefined && grace === undefined) return undefined;
  const tabs = expect ?? current?.tabs;
  if (tabs === undefined) throw new Failure("--grace needs --expect, since the room expects no tabs.");
  return tabs === 0 ? null : { tabs, graceMs: grace ?? current?.graceMs ?? defaultGraceMs };
}

export function addPolicy(program: Command) {
  addCommand(program, "policy <room>", "show or change a room's policy", [
    "tabwatch policy dev",
    "tabwatch policy kiosk:lobby --expect 1 --grace 30s",
    "tabwatch policy user:42 --extras yield --failover 5s",
  ])
    .option("--extras <keep|yield>", "whether the leader's user's other tabs are ended", nonEmpty)
    .option("--expect <tabs>", "fewer healthy tabs than this is a room-missing event; 0 turns it off", wholeNumber)
    .option("--grace <time>", `how long they may be missing first (at first ${timeText(defaultGraceMs)})`, timeOrZero)
    .option("--failover <time|never>", "how long an unfit leader keeps the lead", timeOrNever)
    .option("--release <time>", "reap a managed tab this long after its last hold", timeOrZero)
    .option("--unviewed <time>", "…after its last viewer", timeOrZero)
    .option("--unused <time>", "…or after this long with neither", timeOrZero)
    .option("--close <time>", "how long a close can be restored", timeOrZero)
    .action(async (name: string, options: Options) => {
      const api = connect();
      let room = await api.getRoom(name);
      const change: Partial<Policy> = {
        extras: options.extras,
        expect: expectation(options, room.policy.expect),
        failoverMs: options.failover === "never" ? null : options.failover,
        releaseMs: options.release,
        unviewedMs: options.unviewed,
        unusedMs: options.unused,
        closeMs: options.close,
      };
      if (Object.values(change).some((value) => value !== undefined)) room = await api.setPolicy(name, change);
      const { policy } = room;
      if (options.json) return void (await printJson(room));
      await printFields([
        ["extras", policy.extras],
        ["expect", policy.expect?.tabs ?? 0],
        ["grace", policy.expect && timeText(policy.expect.graceMs)],
        ["failover", policy.failoverMs === null ? "never" : timeText(policy.failoverMs)],
        ["release", timeText(policy.releaseMs)],
        ["unviewed", timeText(policy.unviewedMs)],
        ["unused", timeText(policy.unusedMs)],
        ["close", timeText(policy.closeMs)],
      ]);
    });
}
