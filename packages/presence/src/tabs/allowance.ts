// What one tab may send outside a socket, and over one socket after another. Only its own secret spends it.

import { messageBurst, messagesPerSecond } from "@tabwatch/protocol";
import type { Tab } from "../state/model.ts";
import type { HashedIdentity } from "../state/requests.ts";
import type { World } from "../state/world.ts";
import { TokenBucket } from "../util/token-bucket.ts";

/** A tab that is over its rate is still heard, but it is judged and written only this often. */
const throttleMs = 1000;
const refillMs = 1000 / messagesPerSecond;
/** After a reconnect the SDK sends a whole burst again, so a tab is refused a socket only after more than two. */
const frameBurst = 2 * messageBurst;

/** Requests and hellos, and the frames that its closed sockets had not earned back. */
export type Cost = { requests?: number; frames?: number };

/** A hello may be given, or may have been given before, the spare id. */
export function tabFor(world: World, sender: HashedIdentity, spareId?: string) {
  const tab = world.tabOf(sender, spareId);
  return tab?.secretHash === sender.secretHash ? tab : undefined;
}

function allowanceOf(world: World, tab: Tab) {
  const allowance = world.allowances.get(tab) ?? {
    requests: new TokenBucket(messageBurst, refillMs),
    frames: new TokenBucket(frameBurst, refillMs),
    throttledUntil: -Infinity,
  };
  world.allowances.set(tab, allowance);
  return allowance;
}

/** False if the tab is over its rate. Its past sockets count only against a cost that names `frames`. */
export function charge(world: World, tab: Tab, { requests = 0, frames }: Cost) {
  const { now } = world;
  const allowance = allowanceOf(world, tab);
  if (frames) allowance.frames.borrow(frames, now);
  const owesFrames = frames !== undefined && allowance.frames.tokens(now) < 0;
  if (!owesFrames && allowance.requests.take(requests, now)) return true;
  // Otherwise a flood that never pauses would go from one throttle to the next with no verdict between.
  if (now >= allowance.throttledUntil) world.touch(tab);
  return false;
}

/** For a tab that `charge` found over its rate, once it has been reconciled. */
export function throttle(world: World, tab: Tab) {
  const allowance = allowanceOf(world, tab);
  if (world.now < allowance.throttledUntil) return;
  allowance.throttledUntil = world.now + throttleMs;
  world.writesOf(tab).emptyUntil(allowance.throttledUntil);
}
