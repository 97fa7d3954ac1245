// Journals a tab's verdict when the evidence has changed it.
import { closeReplaced, closeSuperseded, type TabState } from "@tabwatch/protocol";
import { explain } from "../verdicts/explain.ts";
import type { Load } from "../state/load.ts";
import type { LoadRow, Tab } from "../state/model.ts";
import { isTroubled, judge } from "../verdicts/judge.ts";
import { stamped } from "../view.ts";
import type { World } from "../state/world.ts";

const isDeath = (state: TabState) => state === "crashed" || state === "vanished";

const lastMoments = ({ activity, census, errors }: Load) => ({
  activity: activity?.label ?? null,
  census: census.map(stamped),
  errors: errors.map(stamped),
});

export function recordVerdict(world: World, tab: Tab) {
  const { load, verdict: was } = tab;
  const finding = judge(load, tab.socket !== null);
  const { state, cause, gone } = finding;
  const unwritten = tab.row === null;
  const fresh = unwritten && load.first;
  // A dialog that opens or closes during other work is news, and corrects nothing.
  const moved = fresh || state !== was.state || (state === "busy" && cause !== was.cause);

  if (moved || cause !== was.cause || gone !== was.gone) {
    const because = explain(finding, load, world.now, tab.socket !== null);
    const journal = (kind: "tab-state" | "tab-gone" | "verdict-revised", data: object) =>
      world.journal(kind, tab.room, tab.id, { cause, because, load: load.id, ...data }, state);
    const returned = !unwritten && !gone && (was.gone || (was.state === "unreachable" && moved));
    const gap = returned ? { gapMs: world.stamp - (tab.silentStamp ?? was.sinceStamp) } : {};
    const details = state === "hung" || isDeath(state) ? lastMoments(load) : {};

    if (moved) journal("tab-state", { from: fresh ? null : was.state, ...gap, ...details });
    if (!unwritten && (was.gone || (!moved && cause !== was.cause))) {
      journal("verdict-revised", { from: was.state, fromCause: was.cause, ...gap, ...(moved ? {} : details) });
    } else if (gone && !moved) {
      journal("tab-gone", {});
    }

    if (isTroubled(state) && !isTroubled(was.state)) tab.troubledAt = world.now;
    tab.changedAt = world.now;
    tab.silentStamp =
      load.heardAt === null ? null : Math.max(Math.round(load.heardAt + world.stampOffset), tab.silentStamp ?? 0);
    world.totals.countTab(was, -1);
    world.totals.countTab(finding, 1);
    tab.verdict = { state, cause, gone, because, sinceStamp: moved ? world.stamp : was.sinceStamp };
    load.everHung ||= state === "hung";
    world.changes.tabs.add(tab);
    world.touchedRooms.add(tab.home);
    if (gone)
      world.hangUp(tab, load.departure?.kind === "goodbye" ? closeSuperseded : closeReplaced, `the tab is ${state}`);
  } else if (!unwritten) {
    return;
  }
  recordLoad(world, tab);
}

export function loadRow({
  room,
  id,
  load,
  verdict,
  row,
}: Pick<Tab, "room" | "id" | "load" | "verdict" | "row">): LoadRow {
  const { state, cause, gone, sinceStamp } = verdict;
  return {
    room,
    tab: id,
    load: load.id,
    stamp: load.arrivedStamp,
    build: load.build,
    browser: load.browser,
    url: load.url,
    nonce: load.nonce,
    hung: load.everHung,
    neverReady: !load.ready && (load.overslow || (gone && state !== "closed" && state !== "ended")),
    fate: gone ? { state, cause, stamp: row?.fate?.stamp ?? sinceStamp, census: load.census.map(stamped) } : null,
  };
}

function recordLoad(world: World, tab: Tab) {
  const row = loadRow(tab);
  const gist = ({ hung, neverReady, fate }: LoadRow) => `${hung} ${neverReady} ${fate?.state} ${fate?.cause}`;
  if (!tab.row || gist(tab.row) !== gist(row)) writeLoadRow(world, row);
  tab.row = row;
}

export function writeLoadRow(world: World, row: LoadRow) {
  world.changes.loads.set(`${row.room} ${row.tab} ${row.load}`, row);
}
