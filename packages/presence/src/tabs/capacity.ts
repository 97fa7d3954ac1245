// How many tabs the server takes, and how much those with a public token may make it write.
import {
  maxTabs,
  maxWatchedTabs,
  maxWatchedTabsPerToken,
  overLimit,
  returnMs,
  watchedWriteBurst,
  watchedWriteMs,
} from "@tabwatch/protocol";
import type { Allowance } from "./allowance.ts";
import type { Deadlines } from "../util/wakeup.ts";
import type { Grant, Tab } from "../state/model.ts";
import { recordVerdict } from "../reconciler/verdict.ts";
import { judge } from "../verdicts/judge.ts";
import type { World } from "../state/world.ts";

/** A token with no abilities may be public, so anyone may be behind its tabs. */
export const isWatchedOnly = ({ can }: Grant) => can.length === 0;

const tokenOf = (room: string, { tokenId, user, issuedStamp }: Grant) =>
  `${room}/${tokenId ?? `${user} ${issuedStamp}`}`;

/**
 * A watched-only tab keeps its seat until it leaves memory, which also bounds how fast such tabs can come and go.
 * A dormant tab, which is not gone but has no socket and is not heard, has no seat and counts against no live tab.
 */
export class Capacity {
  readonly #seatsByToken = new Map<string, number>();
  #seats = 0;
  readonly allowances = new WeakMap<Tab, Allowance>();
  /** Oldest first. */
  readonly #dormant = { watched: new Set<Tab>(), other: new Set<Tab>() };

  constructor(readonly tabs = maxTabs) {}

  /** Why there is no seat, if there is none. */
  shortage(room: string, grant: Grant, times = 1) {
    const scaled = (limit: number) => times * Math.ceil((limit * this.tabs) / maxTabs);
    const [perToken, all] = [scaled(maxWatchedTabsPerToken), scaled(maxWatchedTabs)];
    if ((this.#seatsByToken.get(tokenOf(room, grant)) ?? 0) >= perToken)
      return overLimit("maxWatchedTabsPerToken", perToken);
    return this.#seats >= all ? overLimit("maxWatchedTabs", all) : null;
  }

  seat(tab: Tab) {
    this.unseat(tab);
    if (!isWatchedOnly(tab.grant)) return;
    tab.seat = tokenOf(tab.room, tab.grant);
    this.#seatsByToken.set(tab.seat, (this.#seatsByToken.get(tab.seat) ?? 0) + 1);
    this.#seats++;
  }

  get dormant() {
    return this.#dormant.watched.size + this.#dormant.other.size;
  }

  /** The one to give up, if there are too many. Strangers' tabs go first. */
  get surplus() {
    const { watched, other } = this.#dormant;
    return this.dormant > this.tabs ? (watched.size > 0 ? watched : other).values().next().value : undefined;
  }

  addDormant(tab: Tab) {
    const group = isWatchedOnly(tab.grant) ? this.#dormant.watched : this.#dormant.other;
    if (group.has(tab)) return;
    this.unseat(tab);
    group.add(tab);
  }

  unseat(tab: Tab) {
    this.#dormant.watched.delete(tab);
    this.#dormant.other.delete(tab);
    if (tab.seat === null) return;
    const left = (this.#seatsByToken.get(tab.seat) as number) - 1;
    if (left > 0) this.#seatsByToken.set(tab.seat, left);
    else this.#seatsByToken.delete(tab.seat);
    this.#seats--;
    tab.seat = null;
  }
}

function isDormant(world: World, { socket, load }: Tab, deadlines: Deadlines) {
  if (socket) return false;
  const { state, gone } = judge(load, false);
  if (gone) return false;
  if (state === "suspended" || state === "unreachable") return true;
  return load.heardAt === null && deadlines.passed(world.after(load.arrivedAt, returnMs));
}

/** Counts a tab as what it now is, and keeps the dormant ones within bounds. */
export function countTab(world: World, tab: Tab, deadlines: Deadlines) {
  const { capacity } = world;
  if (isDormant(world, tab, deadlines)) capacity.addDormant(tab);
  else if (tab.seat !== null || !tab.verdict.gone) capacity.seat(tab);
  else capacity.unseat(tab);

  const { surplus } = capacity;
  if (!surplus || world.paused) return;
  // It is gone sooner than it would have been, keeps its state, and may still return.
  capacity.seat(surplus);
  world.touchedTabs.add(surplus);
  // One that has just been heard is about to be counted again.
  if (!isDormant(world, surplus, deadlines)) return;
  surplus.load.expired = true;
  recordVerdict(world, surplus);
}

/** Why a tab that the server has never seen cannot join, if it cannot. */
export function refusalOfNew({ capacity, totals }: World, room: string, grant: Grant) {
  const open = Object.values(totals.openTabs).reduce((sum, count) => sum + count, 0);
  if (open - capacity.dormant >= capacity.tabs) return overLimit("maxTabs", capacity.tabs);
  return isWatchedOnly(grant) ? capacity.shortage(room, grant) : null;
}

/**
 * Seats a watched-only tab that was dormant, or had gone and left memory, or says why not. It has seats that no new tab can take,
 * but not without end, since anyone can save such tabs up.
 */
export function reseat({ capacity, touchedTabs }: World, tab: Tab) {
  if (tab.seat !== null || !isWatchedOnly(tab.grant)) return null;
  const shortage = capacity.shortage(tab.room, tab.grant, 2);
  if (shortage) return shortage;
  capacity.seat(tab);
  touchedTabs.add(tab);
  return null;
}

/** While it rests, all that it says is heard and nothing is written. What holds afterwards is written then. */
export const isResting = (world: World, tab: Tab) =>
  tab.restsUntil > world.now &&
  (isWatchedOnly(tab.grant) || (world.capacity.allowances.get(tab)?.restsUntil ?? -Infinity) > world.now);

export function chargeWrite({ now }: World, tab: Tab) {
  if (!isWatchedOnly(tab.grant)) return;
  const withFullBurst = now - watchedWriteBurst * watchedWriteMs;
  tab.restsUntil = Math.min(Math.max(tab.restsUntil, withFullBurst) + watchedWriteMs, now + watchedWriteMs);
}
