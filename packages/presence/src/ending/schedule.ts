// When a tab is due to be asked to end.

import { fastBeatMs } from "@tabwatch/protocol";
import { policyOf } from "../rooms/policy.ts";
import type { Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";

export const holdersOf = (tab: Tab) => tab.home.holders.filter(({ tabs }) => !tabs || tabs.includes(tab.id));

export const isManaged = ({ grant }: Pick<Tab, "grant">) => grant.can.includes("managed");

export function trackUse(world: World, tab: Tab) {
  const { used } = tab;
  const holders = holdersOf(tab);
  const held = tab.commands.size > 0 || holders.some(({ viewing }) => !viewing);
  const viewed = holders.some(({ viewing }) => viewing);
  const changed = held !== (tab.lifetime.heldUntil === Infinity) || viewed !== (tab.lifetime.viewedUntil === Infinity);
  const lifetime = world.editLifetime(tab, changed ? "immediate" : "quiet");
  lifetime.heldUntil = held ? Infinity : Math.min(lifetime.heldUntil, world.now);
  lifetime.viewedUntil = viewed ? Infinity : Math.min(lifetime.viewedUntil, world.now);
  if ((held && !used.held) || (viewed && !used.viewed)) {
    world.edit(tab, "immediate").used = { held: held || used.held, viewed: viewed || used.viewed };
  }
}

export function reapsAt(world: World, tab: Tab) {
  if (!isManaged(tab)) return Infinity;
  const { lifetime, used } = tab;
  const { releaseMs, unviewedMs, unusedMs } = policyOf(tab.home);
  const from = lifetime.since;
  if (!used.held && !used.viewed) return world.after(from, unusedMs);
  return Math.max(
    used.held ? world.after(Math.max(from, lifetime.heldUntil), releaseMs) : -Infinity,
    used.viewed ? world.after(Math.max(from, lifetime.viewedUntil), unviewedMs) : -Infinity,
  );
}

export const closesAt = (world: World, tab: Tab, closing = tab.closing) =>
  closing ? world.after(tab.lifetime.closingAt, policyOf(tab.home).closeMs) : Infinity;

/** A tab that has just become ready gets a moment in which to claim the lead. */
export function yieldsAt(tab: Tab) {
  const leader = tab.home.yieldsTo;
  const extra = leader && leader !== tab && leader.grant.user === tab.grant.user && tab.candidacy.key !== Infinity;
  if (!extra || tab.commands.size > 0) return Infinity;
  return holdersOf(tab).some(({ tabs, viewing }) => tabs && !viewing) ? Infinity : tab.changedAt + fastBeatMs;
}
