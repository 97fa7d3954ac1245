// What one tab may send outside a socket, and over one socket after another. Only its own secret spends it.
import { messageBurst, messagesPerSecond } from "@tabwatch/protocol";
import type { HashedIdentity, Tab } from "../state/model.ts";
import { reconcile } from "../reconciler/reconcile.ts";
import type { World } from "../state/world.ts";

/** A tab that is over its rate is still heard, and what then holds is written this often. */
const restMs = 1000;
/** After a reconnect the SDK sends a whole burst again, so a tab is refused a socket only after more than two. */
const frameCredit = 2 * messageBurst;

/** Requests and hellos, and the frames that its closed sockets had not earned back. */
export type Cost = { requests?: number; frames?: number };
export type Allowance = Required<Cost> & { countedAt: number; restsUntil: number };

/** A hello may be given, or may have been given before, the spare id. */
export function tabFor(world: World, sender: HashedIdentity, spareId?: string) {
  const tab = world.tabOf(sender, spareId);
  return tab?.secretHash === sender.secretHash ? tab : undefined;
}

function allowanceOf({ capacity, now }: World, tab: Tab) {
  const allowance = capacity.allowances.get(tab) ?? {
    requests: messageBurst,
    frames: frameCredit,
    countedAt: now,
    restsUntil: -Infinity,
  };
  capacity.allowances.set(tab, allowance);
  const earned = ((now - allowance.countedAt) * messagesPerSecond) / 1000;
  allowance.requests = Math.min(allowance.requests + earned, messageBurst);
  allowance.frames = Math.min(allowance.frames + earned, frameCredit);
  allowance.countedAt = now;
  return allowance;
}

/** False if the tab is over its rate. Its past sockets count only against a cost that names `frames`. */
export function charge(world: World, tab: Tab, { requests = 0, frames }: Cost) {
  const allowance = allowanceOf(world, tab);
  allowance.frames -= frames ?? 0;
  if (allowance.requests >= requests && (frames === undefined || allowance.frames >= 0)) {
    allowance.requests -= requests;
    return true;
  }
  if (world.now >= allowance.restsUntil) {
    // Or a flood that never pauses would go from one rest to the next with no verdict between.
    world.touchedTabs.add(tab);
    reconcile(world);
    allowance.restsUntil = world.now + restMs;
    tab.restsUntil = Math.max(tab.restsUntil, allowance.restsUntil);
  }
  return false;
}
