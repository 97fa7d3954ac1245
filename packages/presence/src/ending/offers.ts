// An end is offered, accepted by the main thread, decided again, committed, and only then ordered.
// So an offer that is read late does nothing, and a hold taken meanwhile saves the tab.
//
// `schedule.ts` says when a tab is due to end, and `requests.ts` takes operators' requests. `closes.ts` records
// what became of them. The reconciler calls `advanceEnding`.
import {
  type ClientFrame,
  type EndReason,
  endHandlersMs,
  endMs,
  isHealthy,
  overdueMs,
  returnMs,
} from "@tabwatch/protocol";
import { isFresh } from "../rooms/election.ts";
import type { Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import { excusedUntil } from "../tabs/grace.ts";
import { Wakeup } from "../util/wakeup.ts";
import { isInDialog } from "../verdicts/dialog.ts";
import { isTroubled } from "../verdicts/judge.ts";
import { isPending, settleCloses } from "./closes.ts";
import { closesAt, isManaged, reapsAt, trackUse, yieldsAt } from "./schedule.ts";

/** A tab that was not ended is asked again after this, if it should still end. */
const askAgainMs = 2 * endMs;

/** Why a page has not answered. An offer expires before a blocked page counts as `hung`. */
export const silenceOf = ({ verdict, load }: Tab) =>
  isHealthy(verdict.state) && (load.lagMs >= overdueMs || load.dialog) ? "blocked" : verdict.state;

/** Who asked for an end, which may come long after their request. */
function asker({ closes, lifetime }: Tab, reason: EndReason) {
  const pending = reason === "closed" ? closes.filter(isPending) : [];
  const actor =
    reason === "room-ended" ? lifetime.demandedBy : (pending.find(({ force }) => force) ?? pending[0])?.actor;
  return actor && { actor };
}

function withdraw(world: World, tab: Tab) {
  if (tab.ending) world.edit(tab).ending = null;
  world.editLifetime(tab, "transient").offer = null;
}

function decline(world: World, tab: Tab, reason: EndReason, why: string, answered: boolean) {
  const lifetime = world.editLifetime(tab, "transient");
  // Reaping and yielding go on asking, which is news only when the answer changes.
  const repeats = (reason === "reaped" || reason === "yielded") && !tab.ending;
  if (!repeats || lifetime.declined?.why !== why || lifetime.declined.reason !== reason) {
    world.journal("end-declined", tab.room, tab.id, { reason, why, ...asker(tab, reason) });
  }
  lifetime.declined = { reason, why, answered, at: world.now };
  lifetime.demandUntil = null;
  if (reason === "closed" && !tab.closing?.force) {
    world.edit(tab).closing = null;
    settleCloses(world, tab, "declined", why);
  }
  withdraw(world, tab);
}

/** A close waits out a reload, and a tab that the server has made wait. */
const closeExpiresAt = (world: World, tab: Tab) =>
  Math.max(
    world.after(closesAt(world, tab), returnMs),
    excusedUntil(world, tab),
    world.after(tab.socket?.openedAt ?? -Infinity, askAgainMs),
  );

/** The page did not take it up in time. That may be the server's doing, so a close is offered again. */
function miss(world: World, tab: Tab, reason: EndReason, why: string, answered: boolean) {
  if (reason === "closed" && tab.closing && (world.paused || world.now < closeExpiresAt(world, tab)))
    withdraw(world, tab);
  else decline(world, tab, reason, why, answered);
}

export function orderEnd(world: World, tab: Tab, reason: EndReason, force: boolean) {
  world.journal("end-ordered", tab.room, tab.id, { reason, force, load: tab.load.id, ...asker(tab, reason) });
  const lifetime = world.editLifetime(tab);
  lifetime.demandUntil = lifetime.offer = lifetime.toldOn = null;
  lifetime.endingAt = world.now;
  // The page may still take back any other end, and a close then stands.
  if (force) world.edit(tab).closing = null;
  world.edit(tab).ending = { reason, force, load: tab.load.id };
}

/** Why it should end now, if it should. */
function reasonToEnd(world: World, tab: Tab, wakeup: Wakeup): EndReason | null {
  const { demandUntil, declined } = tab.lifetime;
  if (demandUntil !== null) return "room-ended";
  if (wakeup.dueOrSchedule(closesAt(world, tab))) return "closed";
  const notBefore = declined ? declined.at + askAgainMs : 0;
  if (wakeup.dueOrSchedule(Math.max(reapsAt(world, tab), notBefore))) return "reaped";
  return wakeup.dueOrSchedule(Math.max(yieldsAt(tab), notBefore)) ? "yielded" : null;
}

function followOrder(world: World, tab: Tab, ending: NonNullable<Tab["ending"]>, wakeup: Wakeup) {
  const { lifetime, socket, load } = tab;
  if (ending.load !== load.id) {
    world.edit(tab).ending = null;
    return;
  }
  if (socket && !load.departure && (ending.force ? lifetime.toldOn !== socket.id : lifetime.toldOn === null)) {
    world.editLifetime(tab, "quiet").toldOn = socket.id;
    world.tell(tab, { t: "end", n: lifetime.offers, reason: ending.reason, force: ending.force });
  }
  const expiresAt = world.after(lifetime.endingAt, endMs + endHandlersMs);
  if (!ending.force && !load.departure && wakeup.dueOrSchedule(expiresAt))
    miss(world, tab, ending.reason, silenceOf(tab), false);
}

export function advanceEnding(world: World, tab: Tab, wakeup: Wakeup) {
  const { socket, verdict } = tab;
  const lifetime = world.editLifetime(tab, "quiet");
  if (verdict.gone) {
    // A forced end still waits for a load that may come back, which only its goodbye rules out.
    const ending = tab.ending?.force && tab.load.departure?.kind !== "goodbye" ? tab.ending : null;
    const edited = world.edit(tab, tab.closing || tab.ending !== ending ? "immediate" : "quiet");
    edited.closing = null;
    edited.ending = ending;
    lifetime.demandUntil = lifetime.offer = lifetime.declined = null;
    lifetime.since = Infinity;
    // Whoever reloads an ended tab wants it anew.
    if (verdict.state === "ended") edited.used = { held: false, viewed: false };
    return;
  }
  lifetime.since = Math.min(lifetime.since, world.now);
  if (isManaged(tab)) trackUse(world, tab);
  if (world.paused) return;

  if (tab.closing?.force && wakeup.dueOrSchedule(closesAt(world, tab))) {
    // It may be in the middle of a reload, and the end is then for its next load.
    if (tab.load.departure) return;
    orderEnd(world, tab, "closed", true);
  }
  if (tab.ending) return followOrder(world, tab, tab.ending, wakeup);

  const reason = reasonToEnd(world, tab, wakeup);
  if (lifetime.offer && (lifetime.offer.reason !== reason || lifetime.offer.socket !== socket?.id))
    lifetime.offer = null;
  if (!reason) return;

  const cannotAnswer = isInDialog(tab) || (isTroubled(verdict.state) && verdict.state !== "unresponsive");
  const giveUpAt = reason === "closed" ? closeExpiresAt(world, tab) : (lifetime.demandUntil ?? Infinity);
  if (cannotAnswer || wakeup.dueOrSchedule(giveUpAt)) return decline(world, tab, reason, silenceOf(tab), false);
  if (lifetime.offer && wakeup.dueOrSchedule(lifetime.offer.at + endMs))
    return miss(world, tab, reason, silenceOf(tab), false);
  if (lifetime.offer || !socket || tab.load.departure) return;
  lifetime.offer = { n: ++lifetime.offers, reason, socket: socket.id, at: world.now };
  wakeup.schedule(world.now + endMs);
  world.tell(tab, { t: "end-offer", n: lifetime.offers });
}

export function receiveEndAnswer(world: World, tab: Tab, { n, declined }: Extract<ClientFrame, { t: "end-answer" }>) {
  const { offer, offers, demandUntil } = tab.lifetime;
  if (n !== offers) return;
  const asked = offer?.reason ?? (tab.ending?.force === false ? tab.ending.reason : null);
  if (declined && asked) return (declined === "late" ? miss : decline)(world, tab, asked, declined, true);
  if (!offer) return;

  world.editLifetime(tab, "transient").offer = null;
  const inTime = world.now < Math.min(offer.at + endMs, demandUntil ?? Infinity);
  if (!inTime) return miss(world, tab, offer.reason, "late", true);
  if (world.paused || reasonToEnd(world, tab, new Wakeup(world.now)) !== offer.reason) return;
  // A leader that has just died is still `present`, and for longer if the server was away.
  const { yieldsTo } = tab.home;
  if (offer.reason === "yielded" && !(yieldsTo && isFresh(world, yieldsTo)))
    decline(world, tab, "yielded", "no-leader", false);
  else orderEnd(world, tab, offer.reason, false);
}
