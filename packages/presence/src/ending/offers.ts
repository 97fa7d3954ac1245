// An end is offered, accepted by the main thread, decided again, committed, and only then ordered.
// So an offer that is read late does nothing, and a hold taken meanwhile keeps the tab.
import {
  type ClientFrame,
  type EndReason,
  endHandlersMs,
  endMs,
  isHealthy,
  overdueMs,
  returnMs,
} from "@tabwatch/protocol";
import { Deadlines } from "../util/wakeup.ts";
import { isInDialog } from "../verdicts/dialog.ts";
import { isFresh } from "../rooms/election.ts";
import type { Tab } from "../state/model.ts";
import { isTroubled } from "../verdicts/judge.ts";
import type { World } from "../state/world.ts";
import { closesAt, isManaged, reapsAt, trackUse, yieldsAt } from "./schedule.ts";

/** A tab that was kept is asked again after this, if it should still end. */
const askAgainMs = 2 * endMs;

/** Why a page has not answered. A blocked one is not `hung` until later than an offer lapses. */
export const silenceOf = ({ verdict, load }: Tab) =>
  isHealthy(verdict.state) && (load.lagMs >= overdueMs || load.dialog) ? "blocked" : verdict.state;

function withdraw(world: World, tab: Tab) {
  if (tab.ending) world.amend(tab);
  tab.tenancy.offer = null;
  tab.ending = null;
  world.touchedTabs.add(tab);
}

function keep(world: World, tab: Tab, reason: EndReason, why: string, answered: boolean) {
  const { tenancy } = tab;
  // Reaping and yielding go on asking, which is news only when the answer changes.
  const repeats = (reason === "reaped" || reason === "yielded") && !tab.ending;
  if (!repeats || tenancy.kept?.why !== why || tenancy.kept.reason !== reason) {
    world.journal("end-declined", tab.room, tab.id, { reason, why });
  }
  tenancy.kept = { reason, why, answered, at: world.now };
  tenancy.demandUntil = null;
  if (reason === "closed") {
    tab.closing = tab.closing?.force ? tab.closing : null;
    world.amend(tab);
  }
  withdraw(world, tab);
}

/** A close waits out a reload, and a tab that the server has kept waiting. */
const closeLapsesAt = (world: World, tab: Tab) =>
  Math.max(
    world.after(closesAt(world, tab), returnMs),
    tab.load.excusedUntil,
    world.after(tab.socket?.openedAt ?? -Infinity, askAgainMs),
  );

/** The page did not take it up in time. That may be the server's doing, so a close is offered again. */
function miss(world: World, tab: Tab, reason: EndReason, why: string, answered: boolean) {
  if (reason === "closed" && tab.closing && (world.paused || world.now < closeLapsesAt(world, tab)))
    withdraw(world, tab);
  else keep(world, tab, reason, why, answered);
}

export function order(world: World, tab: Tab, reason: EndReason, force: boolean) {
  Object.assign(tab.tenancy, { demandUntil: null, offer: null, endingAt: world.now, toldOn: null });
  // The page may still take back any other end, and a close then stands.
  if (force) tab.closing = null;
  tab.ending = { reason, force, load: tab.load.id };
  world.journal("end-ordered", tab.room, tab.id, { reason, force, load: tab.load.id });
  world.amend(tab);
}

/** Why it should end now, if it should. */
function reasonToEnd(world: World, tab: Tab, deadlines: Deadlines): EndReason | null {
  const { demandUntil, kept } = tab.tenancy;
  if (demandUntil !== null) return "room-ended";
  if (deadlines.passed(closesAt(world, tab))) return "closed";
  const notBefore = kept ? kept.at + askAgainMs : 0;
  if (deadlines.passed(Math.max(reapsAt(world, tab), notBefore))) return "reaped";
  return deadlines.passed(Math.max(yieldsAt(tab), notBefore)) ? "yielded" : null;
}

function followOrder(world: World, tab: Tab, ending: NonNullable<Tab["ending"]>, deadlines: Deadlines) {
  const { tenancy, socket, load } = tab;
  if (ending.load !== load.id) {
    tab.ending = null;
    return world.amend(tab);
  }
  if (socket && !load.departure && (ending.force ? tenancy.toldOn !== socket.id : tenancy.toldOn === null)) {
    tenancy.toldOn = socket.id;
    world.tell(tab, { t: "end", n: tenancy.offers, reason: ending.reason, force: ending.force });
  }
  const lapsesAt = world.after(tenancy.endingAt, endMs + endHandlersMs);
  if (!ending.force && !load.departure && deadlines.passed(lapsesAt))
    miss(world, tab, ending.reason, silenceOf(tab), false);
}

export function tendEnding(world: World, tab: Tab, deadlines: Deadlines) {
  const { tenancy, socket, verdict } = tab;
  if (verdict.gone) {
    // A forced end still waits for a load that may come back, which only its goodbye rules out.
    const ending = tab.ending?.force && tab.load.departure?.kind !== "goodbye" ? tab.ending : null;
    if (tab.closing || tab.ending !== ending) world.changes.tabs.add(tab);
    Object.assign(tab, { closing: null, ending });
    Object.assign(tenancy, { demandUntil: null, offer: null, kept: null, since: Infinity });
    // Whoever reloads an ended tab wants it anew.
    if (verdict.state === "ended") tab.used = { held: false, viewed: false };
    return;
  }
  tenancy.since = Math.min(tenancy.since, world.now);
  if (isManaged(tab)) trackUse(world, tab);
  if (world.paused) return;

  if (tab.closing?.force && deadlines.passed(closesAt(world, tab))) {
    // It may be in the middle of a reload, and the end is then for its next load.
    if (tab.load.departure) return;
    order(world, tab, "closed", true);
  }
  if (tab.ending) return followOrder(world, tab, tab.ending, deadlines);

  const reason = reasonToEnd(world, tab, deadlines);
  if (tenancy.offer && (tenancy.offer.reason !== reason || tenancy.offer.socket !== socket?.id)) tenancy.offer = null;
  if (!reason) return;

  const cannotAnswer = isInDialog(tab) || (isTroubled(verdict.state) && verdict.state !== "unresponsive");
  const giveUpAt = reason === "closed" ? closeLapsesAt(world, tab) : (tenancy.demandUntil ?? Infinity);
  if (cannotAnswer || deadlines.passed(giveUpAt)) return keep(world, tab, reason, silenceOf(tab), false);
  if (tenancy.offer && deadlines.passed(tenancy.offer.at + endMs))
    return miss(world, tab, reason, silenceOf(tab), false);
  if (tenancy.offer || !socket || tab.load.departure) return;
  tenancy.offer = { n: ++tenancy.offers, reason, socket: socket.id, at: world.now };
  deadlines.passed(world.now + endMs);
  world.tell(tab, { t: "end-offer", n: tenancy.offers });
}

export function receiveEndAnswer(world: World, tab: Tab, { n, declined }: Extract<ClientFrame, { t: "end-answer" }>) {
  const { offer, offers, demandUntil } = tab.tenancy;
  if (n !== offers) return;
  const asked = offer?.reason ?? (tab.ending?.force === false ? tab.ending.reason : null);
  if (declined && asked) return (declined === "late" ? miss : keep)(world, tab, asked, declined, true);
  if (!offer) return;

  tab.tenancy.offer = null;
  world.touchedTabs.add(tab);
  const inTime = world.now < Math.min(offer.at + endMs, demandUntil ?? Infinity);
  if (!inTime) return miss(world, tab, offer.reason, "late", true);
  if (world.paused || reasonToEnd(world, tab, new Deadlines(world.now)) !== offer.reason) return;
  // A leader that has just died is still `present`, and for longer if the server was away.
  const { yieldsTo } = tab.home;
  if (offer.reason === "yielded" && !(yieldsTo && isFresh(world, yieldsTo)))
    keep(world, tab, "yielded", "no-leader", false);
  else order(world, tab, offer.reason, false);
}
