// Silence that the server or its proxy caused is no evidence against a tab.
import { beatSlackMs, leavingMs, returnMs } from "@tabwatch/protocol";
import { forgetOld } from "./forgetting.ts";
import type { Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";

/** Fewer sockets than this, lost together, are as likely to be one browser as one proxy. */
const stormSockets = 5;

export function excuse(world: World, tab: Tab, forMs: number) {
  const { load, socket } = tab;
  load.excusedUntil = Math.max(load.excusedUntil, world.now + forMs);
  load.blindUntil = world.now + leavingMs;
  if (load.departure?.kind === "dropped" && !load.departure.final) load.departure.doubt ??= "unobserved";
  if (socket) socket.pingedAt = null;
  for (const contender of tab.contenders) contender.at = world.now;
  world.touchedTabs.add(tab);
}

export function unheardSince({ load, unheardAt }: Tab) {
  const newsAt = Math.max(load.arrivedAt, load.heardAt ?? -Infinity, load.departure?.at ?? -Infinity);
  return unheardAt !== null && newsAt < unheardAt ? unheardAt : null;
}

/**
 * The server is back. A tab that has been silent since an earlier absence gets only the rest of its time,
 * or the moment that it takes to read what was waiting.
 */
export function excuseAbsence(world: World, tab: Tab, forMs: number) {
  tab.unheardAt = unheardSince(tab) ?? world.now;
  excuse(world, tab, Math.max(world.after(tab.unheardAt, forMs) - world.now, Math.min(forMs, beatSlackMs)));
}

/** Notes a socket that ended with no goodbye, and excuses them all if most did so at once. */
export function noteLoss(world: World, tab: Tab) {
  const { losses, now } = world;
  if (now < world.stormUntil) return excuse(world, tab, returnMs);

  forgetOld(world);
  losses.delete(tab.load);
  losses.set(tab.load, { at: now, tab });
  const least = now - world.proxyClosedAt < leavingMs ? 1 : stormSockets;
  if (losses.size < least || losses.size <= world.tabsBySocket.size) return;

  for (const [load, loss] of losses) {
    const unexplained = loss.tab.load === load && !loss.tab.socket && load.departure?.kind !== "goodbye";
    if (unexplained) excuse(world, loss.tab, returnMs);
    else losses.delete(load);
  }
  if (losses.size >= least) world.stormUntil = now + leavingMs;
  losses.clear();
}
