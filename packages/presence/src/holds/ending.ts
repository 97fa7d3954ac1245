// An end is offered, accepted by the main thread, decided again, committed, and only then ordered.
// So an offer that is read late does nothing, and a hold taken meanwhile keeps the tab.
import { type ClientFrame, type EndReason, endHandlersMs, endMs, returnMs } from "@tabwatch/protocol";
import { Deadlines } from "../deadlines.ts";
import type { Tab } from "../model.ts";
import { isTroubled } from "../verdict.ts";
import type { World } from "../world.ts";
import { closesAt, isManaged, reapsAt, trackUse, yieldsAt } from "./schedule.ts";

/** A tab that was kept is asked again after this, if it should still end. */
const askAgainMs = 2 * endMs;

function keep(world: World, tab: Tab, reason: EndReason, why: string, answered: boolean) {
  const { tenancy } = tab;
  // Reaping and yielding go on asking, which is news only when the answer changes.
  if (tenancy.demand || tab.ending || tenancy.kept?.why !== why) {
    world.journal("end-declined", tab.room, tab.id, { reason, why });
  }
  tenancy.kept = { why, answered, at: world.now };
  tenancy.offer = null;
  if (tenancy.demand?.reason === "closed") tab.closing = null;
  if (tenancy.demand || tab.ending) world.amend(tab);
  tenancy.demand = null;
  tab.ending = null;
  world.touchedTabs.add(tab);
}

export function order(world: World, tab: Tab, reason: EndReason, force: boolean) {
  Object.assign(tab.tenancy, { demand: null, offer: null, endingAt: world.now, toldOn: null });
  tab.closing = null;
  tab.ending = { reason, force, load: tab.load.id };
  world.journal("end-ordered", tab.room, tab.id, { reason, force, load: tab.load.id });
  world.amend(tab);
}

/** Why it should end now, if it should. */
function reasonToEnd(world: World, tab: Tab, deadlines: Deadlines): EndReason | null {
  const { demand, kept } = tab.tenancy;
  if (demand) return demand.reason;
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
  const lapsesAt = Math.max(tenancy.endingAt, world.resumedAt) + endMs + endHandlersMs;
  if (!ending.force && !load.departure && deadlines.passed(lapsesAt))
    keep(world, tab, ending.reason, tab.verdict.state, false);
}

export function tendEnding(world: World, tab: Tab, deadlines: Deadlines) {
  const { tenancy, socket, verdict } = tab;
  if (isManaged(tab)) trackUse(world, tab);
  if (verdict.gone) {
    // A forced end still waits for a load that is gone by its silence alone.
    const ending = tab.ending?.force && !tab.load.departure ? tab.ending : null;
    if (tab.closing || tab.ending !== ending) world.changes.tabs.add(tab);
    Object.assign(tab, { closing: null, ending });
    Object.assign(tenancy, { demand: null, offer: null });
    return;
  }
  if (world.paused) return;

  if (tab.closing && (tab.closing.force || !tenancy.demand) && deadlines.passed(closesAt(world, tab))) {
    // It may be in the middle of a reload, and the end is then for its next load.
    if (!tab.closing.force) tenancy.demand = { reason: "closed", until: world.now + returnMs };
    else if (!tab.load.departure) order(world, tab, "closed", true);
  }
  if (tab.ending) return followOrder(world, tab, tab.ending, deadlines);

  const reason = reasonToEnd(world, tab, deadlines);
  if (tenancy.offer && (tenancy.offer.reason !== reason || tenancy.offer.socket !== socket?.id)) tenancy.offer = null;
  if (!reason) return;

  const cannotAnswer = isTroubled(verdict.state) && verdict.state !== "unresponsive";
  const giveUpAt = Math.min(tenancy.demand?.until ?? Infinity, (tenancy.offer?.at ?? Infinity) + endMs);
  if (cannotAnswer || deadlines.passed(giveUpAt)) return keep(world, tab, reason, verdict.state, false);
  if (tenancy.offer || !socket || tab.load.departure) return;
  tenancy.offer = { n: ++tenancy.offers, reason, socket: socket.id, at: world.now };
  deadlines.passed(world.now + endMs);
  world.tell(tab, { t: "end-offer", n: tenancy.offers });
}

export function receiveEndAnswer(world: World, tab: Tab, { n, declined }: Extract<ClientFrame, { t: "end-answer" }>) {
  const { offer, offers, demand } = tab.tenancy;
  if (n !== offers) return;
  const asked = offer?.reason ?? (tab.ending?.force === false ? tab.ending.reason : null);
  if (declined && asked) return keep(world, tab, asked, declined, true);
  if (!offer) return;

  tab.tenancy.offer = null;
  world.touchedTabs.add(tab);
  const inTime = world.now < Math.min(offer.at + endMs, demand?.until ?? Infinity);
  if (!inTime) return keep(world, tab, offer.reason, "late", true);
  if (!world.paused && reasonToEnd(world, tab, new Deadlines(world.now)) === offer.reason)
    order(world, tab, offer.reason, false);
}
