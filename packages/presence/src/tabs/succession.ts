// Whether a new load that carries a tab's id is its next load or a copy of it.
import { keptLoads, pingMs, successionAfterRestartMs, successionMs } from "@tabwatch/protocol";
import { Deadlines } from "../util/wakeup.ts";
import { elect, placeCandidate } from "../rooms/election.ts";
import { departureDeadline } from "./timeouts.ts";
import type { Contender, JoinRequest, PastLoad, Tab } from "../state/model.ts";
import { reloadedAfter } from "../verdicts/out-of-memory.ts";
import { recordVerdict } from "../reconciler/verdict.ts";
import { cutOffAt, departureAfterCutOff } from "./webkit.ts";
import type { World } from "../state/world.ts";

/** What the newcomer's storage says of the tab's current load. */
export const storedEntry = (tab: Tab, { arrival }: JoinRequest) =>
  arrival.before?.find((entry) => entry.load === tab.load.id);

export const follows = (tab: Tab, { arrival }: JoinRequest) => arrival.before?.at(-1)?.load === tab.load.id;

const wasDiscarded = (tab: Tab, newcomer: JoinRequest) => newcomer.arrival.discarded === true && follows(tab, newcomer);

/**
 * A page is shown from the back/forward cache before the one that it replaces has recorded its `pagehide`.
 * That one wrote to its storage while it was away, so the two share a browser tab, and it is no copy.
 */
const cameBack = (tab: Tab, newcomer: JoinRequest) => newcomer.arrival.returning === true && follows(tab, newcomer);

export function standingOf(world: World, tab: Tab, contender: Contender, deadlines: Deadlines) {
  const { departure, report, heardAt, awaited, excusedUntil } = tab.load;
  const after = <Standing>(at: number, standing: Standing) => (deadlines.passed(at) ? standing : "waiting");

  if (storedEntry(tab, contender)?.over || wasDiscarded(tab, contender)) return "heir";
  // A tab that was given up for its silence alone may be waking, as its copy is.
  if (tab.verdict.gone)
    return departure || report ? "heir" : after(contender.at + successionAfterRestartMs, "heir" as const);
  if (world.paused) return "waiting";
  if (departure?.kind === "goodbye") {
    // Its storage missed that goodbye, so it may be a copy, with the true heir still on its way.
    const mayBeCopy = contender.arrival.before && !cameBack(tab, contender);
    const { unprovenHeir } = tab.load;
    if (mayBeCopy && unprovenHeir && unprovenHeir.load !== contender.load) return "copy";
    return mayBeCopy ? after(departureDeadline(world, departure), "heir" as const) : "heir";
  }
  const excusedTo = Math.min(excusedUntil, contender.at + successionAfterRestartMs);
  // Firefox drops the sockets of pages that live on, which then say so.
  if (departure?.kind === "dropped")
    return after(Math.max((departure.stirredAt ?? departure.at) + successionMs, excusedTo), "heir" as const);
  // The server closed its socket, and so saw nothing of a death. A live page is back with a new token in that time.
  if (departure?.kind === "token-ended")
    return after(
      Math.max(departureDeadline(world, departure), contender.at + successionMs, excusedTo),
      "heir" as const,
    );
  if (awaited && !tab.socket) return after(contender.at + successionAfterRestartMs, "heir" as const);
  if (cutOffAt(tab.load) !== null && follows(tab, contender))
    return after(contender.at + successionAfterRestartMs, "heir" as const);
  // The page that it replaces may still beat, until its goodbye.
  if (cameBack(tab, contender)) return after(contender.at + successionAfterRestartMs, "copy" as const);
  if (heardAt !== null && heardAt > contender.at) return after(contender.at + pingMs, "copy" as const);
  return after(Math.max(contender.at + successionMs, excusedTo), "copy" as const);
}

/** Gives the tab's current load its last verdict, and moves it into the past. */
export function retire(world: World, tab: Tab, heir: Contender) {
  const { load } = tab;
  const { now } = world;
  const forcedAs = tab.ending?.force && tab.ending.load === load.id ? tab.ending.reason : undefined;
  const over = load.departure?.kind === "goodbye" || storedEntry(tab, heir)?.over === true;
  const cutAt = cutOffAt(load);
  if (over) {
    const final = tab.verdict.gone;
    if (load.departure?.kind !== "goodbye")
      load.departure = { kind: "goodbye", at: now, final, cause: "goodbye", reload: false };
  } else if (wasDiscarded(tab, heir)) {
    load.departure = { kind: "dropped", at: now, final: true, doubt: "discarded", thawing: false, stirredAt: null };
  } else if (load.departure) {
    const { departure } = load;
    departure.final = true;
    const hung = departure.kind === "dropped" && departure.likeCrash && departure.doubt === "while-hung";
    if (hung && follows(tab, heir) && reloadedAfter(departure.at, heir.arrival, heir.at))
      departure.crashSign = "reload";
  } else if (cutAt !== null && !tab.verdict.gone && !load.awaited) {
    load.departure = departureAfterCutOff(load, cutAt, heir.at);
  } else if (!tab.verdict.gone) {
    load.frozenAt = null;
    load.silence = { kind: "not-returned", at: now };
    load.expired = true;
  }
  if (!over || tab.verdict.gone) {
    recordVerdict(world, tab);
    placeCandidate(world, tab);
    elect(world, tab.home, new Deadlines(now));
  }

  const unseen = (heir.arrival.before ?? [])
    .filter((entry) => entry.load !== load.id && !tab.past.some((past) => past.id === entry.load))
    .map((entry): PastLoad => ({ id: entry.load, over: entry.over, emitted: 0, row: null }));
  // Only a load that ended badly can be revised.
  const row = over ? null : tab.row;
  tab.past = [
    ...tab.past,
    ...unseen,
    { id: load.id, over, emitted: load.emitted, skipped: load.skipped, row, forcedAs },
  ].slice(-keptLoads - 1);
}
