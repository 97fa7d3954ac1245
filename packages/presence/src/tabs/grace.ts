// Silence that the server or its proxy caused is no evidence against a tab, so the tab gets a grace period.

import { beatSlackMs, crowdMs, leavingMs, maxUnreadMs, returnMs } from "@tabwatch/protocol";
import type { Tab } from "../state/model.ts";
import { unheardSince } from "../state/wait.ts";
import type { World } from "../state/world.ts";
import type { Wakeup } from "../util/wakeup.ts";
import { forgetOld } from "./forgetting.ts";

/** Fewer sockets than this, lost together, are as likely to be one browser as one proxy. */
const stormSockets = 5;

const mayBeReturning = ({ socket, load }: Tab) => !socket && !load.silence && !load.departure;

/** Until when the tab may be queueing for a socket behind a crowd of others. */
export const queuesUntil = (world: World, tab: Tab) => (mayBeReturning(tab) ? world.shared.returns.crowdUntil : 0);

/** The tabs that are on their way back since the server was away. None count once they have stopped coming. */
export function countReturning(world: World) {
  if (world.now > Math.max(world.resumedAt + crowdMs, world.shared.returns.crowdUntil)) return 0;
  return world.tabs().reduce((count, tab) => count + Number(mayBeReturning(tab) && tab.load.frozenAt === null), 0);
}

/** Until when nothing is held against the tab for not being heard. */
export const excusedUntil = (world: World, tab: Tab) => Math.max(tab.load.graceUntil, queuesUntil(world, tab));

/**
 * As `Wakeup.dueOrSchedule`, for a deadline that word from the tab would lift. That word may be held up, or unread.
 * `askedAt` is when the server asked for it, if it did.
 */
export function overdueOrSchedule(world: World, tab: Tab, wakeup: Wakeup, deadline: number, askedAt = -Infinity) {
  const at = Math.max(deadline, excusedUntil(world, tab));
  if (!wakeup.dueOrSchedule(at)) return false;
  return world.readUntil >= Math.max(at - maxUnreadMs, askedAt) || wakeup.dueOrSchedule(world.now + beatSlackMs);
}

export function giveGrace(world: World, tab: Tab, forMs: number) {
  const { socket } = tab;
  const load = world.editLoad(tab, "transient");
  load.graceUntil = Math.max(load.graceUntil, world.now + forMs);
  load.blindUntil = world.now + leavingMs;
  if (load.departure?.kind === "dropped" && !load.departure.final && !load.departure.doubt)
    load.departure = { ...load.departure, doubt: "unobserved" };
  if (socket) socket.pingedAt = null;
  for (const contender of tab.contenders) contender.at = world.now;
}

/**
 * The server is back. A tab that has been silent since an earlier absence gets only the rest of its time,
 * or the moment that it takes to read what was waiting.
 */
export function giveGraceAfterAbsence(world: World, tab: Tab, forMs: number) {
  const unheardAt = unheardSince(tab) ?? world.now;
  world.edit(tab, "transient").unheardAt = unheardAt;
  giveGrace(world, tab, Math.max(world.after(unheardAt, forMs) - world.now, Math.min(forMs, beatSlackMs)));
}

/** Notes a socket that ended with no goodbye, and gives them all grace if most of the process's did so at once. */
export function noteLoss(world: World, tab: Tab) {
  const { shared, now } = world;
  const { losses } = shared;
  if (now < shared.stormUntil) return giveGrace(world, tab, returnMs);

  forgetOld(world);
  losses.delete(tab.load);
  losses.set(tab.load, { at: now, tab, owner: world });
  const least = now - shared.proxyClosedAt < leavingMs ? 1 : stormSockets;
  if (losses.size < least || losses.size <= shared.sockets) return;

  for (const [load, loss] of losses) {
    const unexplained = loss.tab.load === load && !loss.tab.socket && load.departure?.kind !== "goodbye";
    if (unexplained) world.within(loss.owner, () => giveGrace(loss.owner, loss.tab, returnMs));
    else losses.delete(load);
  }
  if (losses.size >= least) shared.stormUntil = now + leavingMs;
  losses.clear();
}
