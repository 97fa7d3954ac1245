// No tab is ended that should have been kept, given what was really asked and what its page really did.
import { endMs, freshMs, isHealthy } from "@tabwatch/protocol";
import { fail } from "./invariants.ts";
import { calmDelayMs } from "./network.ts";
import { room } from "./server.ts";
import { evidenceFrom, recoveryMs } from "./truth.ts";

export const absent = (state) => ["ended", "closed", "crashed", "vanished"].includes(state);

export const covers = ({ tabs }, id) => !tabs || tabs.includes(id);

/** Whether nothing but the server has troubled a page since then. */
export function isUndisturbed(page, from) {
  const { route, tokenless } = page.tab;
  if (page.end || page.revoked || page.misjudged) return false;
  const spans = [page.blocked, page.frozen, page.dropped, route.trouble, tokenless];
  return !spans.some((disturbed) => disturbed.since(from - recoveryMs));
}

export class HoldInvariants {
  /** What was put to the test, for the totals of a run. */
  outcomes = [];
  #holds = [];
  #closes = [];
  #roomEnds = [];
  /** By tab: since when it has not been gone, and when a command that it ran was last settled. */
  #forcedIn = new Map();
  #arrivedAt = new Map();
  #workedAt = new Map();
  #started = new Set();
  /** By load: its committed order to end, and since when it is committed as healthy. */
  #orders = new Map();
  #healthyAt = new Map();

  constructor(story) {
    this.story = story;
  }

  get #now() {
    return this.story.clock.now;
  }

  get #home() {
    return this.story.server.process.world.rooms.get(room);
  }

  // Requests, as they are decided

  held(request, holder, lease) {
    for (const old of this.#holds) {
      if (old.name !== holder.name) continue;
      if (old.request.stands() && old.lease >= lease) fail(`a lease that did not rise: ${lease}`);
      old.until = Math.min(old.until, this.#now);
    }
    this.#holds.push({ ...holder, request, lease, at: this.#now, until: this.#now + (holder.ttlMs ?? Infinity) });
  }

  released(name, lease, denial) {
    const hold = this.#holds.findLast((other) => other.name === name);
    if (hold.lease === lease || !hold.request.stands()) hold.until = Math.min(hold.until, this.#now);
    else if (hold.until > this.#now && !denial) fail(`an old lease that was not refused: ${lease}`);
    if (denial) this.outcomes.push("old lease");
  }

  closed(request, id, force) {
    this.#closes.push({ id, force, at: this.#now, restores: [] });
    this.story.holdDeadlines.closed(request, id);
  }

  restored(request, id, denial) {
    const tab = this.#home?.tabs.get(id);
    if (denial && tab && !tab.verdict.gone && !tab.ending) fail(`a restore in time that was refused: ${id}`);
    if (denial) return;
    for (const close of this.#closes) if (close.id === id) close.restores.push(request);
  }

  roomEnded(ids, force) {
    this.#roomEnds.push({ ids, force, at: this.#now });
  }

  reported({ acknowledged, declined, reasons }) {
    const pagesOf = (id) => [...this.story.pages.values()].filter(({ identity }) => identity.tab === id);
    for (const id of acknowledged) {
      if (!pagesOf(id).some(({ end }) => end?.cause === "ended")) fail(`a false acknowledgement: ${id}`);
    }
    for (const id of declined) {
      const objected = pagesOf(id).some(({ ending }) => ending.objectedAt > -Infinity);
      if (!objected && reasons[id] !== "late") fail(`a false objection: ${id}`);
    }
  }

  // The core's events

  decided({ kind, tab: id, state, data }) {
    if (kind === "tab-state" && (data.from === null || absent(data.from))) this.#arrivedAt.set(id, this.#now);
    if (kind === "verdict-revised" && state) this.#arrivedAt.set(id, this.#now);
    if (kind === "command-started") this.#started.add(data.id);
    if (kind === "command-settled" && this.#started.delete(data.id)) this.#workedAt.set(id, this.#now);
    if (kind === "hold-released" && data.reason === "expired") this.#checkExpired(data.lease);
    if (kind === "room-missing") this.#checkMissing();
    if (kind === "room-missing" || kind === "close-cancelled") this.outcomes.push(kind);
    if (kind === "end-declined") this.outcomes.push(`kept as ${data.why}`);
    if (kind !== "end-ordered") return;

    const page = this.story.pages.get(data.load);
    if (!data.force && page.ending.accepted.at < this.#now - endMs) fail(`an end that was not accepted: ${id}`);
    // A load that returns under a new id is given its order again.
    if (data.force && (this.#forcedIn.get(data.load) ?? id) !== id) return;
    if (data.force) this.#forcedIn.set(data.load, id);
    if (data.reason === "closed") return this.#checkClosed(id, data.force);
    if (data.reason === "room-ended") return this.#checkRoomEnded(id, data.force);
    if (data.force) fail(`force that nobody asked for: ${id}`);
    if (this.#home.commands.values().some(({ bound, settlement }) => bound?.tab === id && !settlement)) {
      fail(`a tab that was ${data.reason} with a command unsettled: ${id}`);
    }
    if (data.reason === "reaped") this.#checkReaped(id, page);
    else this.#checkYielded(id, page);
  }

  #checkExpired(lease) {
    const { at, ttlMs } = this.#holds.findLast((hold) => hold.lease === lease);
    if (this.#now + 1 < at + ttlMs + this.story.server.awaySince(at).least) fail(`a hold that expired early: ${lease}`);
  }

  #checkReaped(id, page) {
    const { releaseMs, unviewedMs, unusedMs } = this.story.operator.policy;
    if (!page.tab.managed) fail(`an unmanaged tab that was reaped: ${id}`);
    const arrivedAt = this.#arrivedAt.get(id);
    for (const hold of this.#holds) {
      if (!hold.request.stands() || !covers(hold, id) || hold.until <= arrivedAt) continue;
      if (this.#now < hold.until + (hold.viewing ? unviewedMs : releaseMs)) fail(`a held tab that was reaped: ${id}`);
    }
    const workedAt = this.#workedAt.get(id);
    if (workedAt > arrivedAt && this.#now < workedAt + releaseMs) fail(`a tab reaped just after a command: ${id}`);
    const { previous, bornAt } = page;
    const startedAgain = previous?.end.cause === "ended" && this.#healthyAt.get(previous.id) === null;
    if (startedAgain && this.#now < bornAt + Math.min(releaseMs, unviewedMs, unusedMs)) {
      fail(`a reload that did not start again: ${id}`);
    }
  }

  #checkYielded(id, page) {
    const { operator, pages, server } = this.story;
    const leader = this.#home.tabs.get(this.#home.leader);
    if (operator.policy.extras !== "yield" || !page.tab.mayLead) fail(`a yield that is not called for: ${id}`);
    if (!leader || leader.id === id || leader.ending) fail(`a yield of the room's only tab: ${id}`);
    const { end, blocked, frozen, tab } = pages.get(leader.load.id);
    if (tab.user !== page.tab.user) fail(`a yield to another user: ${id}`);
    // The leader must have run as lately as a fresh beat shows, unless something held that beat up.
    const lately = this.#now - freshMs - 2 * calmDelayMs;
    const heldUp = server.stalled.since(lately) || (tab.route.impaired.since(lately) && !tab.route.wire.isShut());
    const stopped = (spans) => spans.on && spans.list.at(-1).from < lately - 1000;
    const silent = end?.at < lately || [blocked, frozen, tab.route.cut, tab.route.asleep].some(stopped);
    if (!isHealthy(leader.verdict.state) || (silent && !heldUp)) fail(`a yield with no healthy leader: ${id}`);
  }

  #checkClosed(id, force) {
    const open = this.#closes.filter((close) => close.id === id && !close.restores.some(({ stands }) => stands()));
    if (open.length === 0) fail(`a close that outlived its restore: ${id}`);
    if (this.#now < open[0].at + this.story.operator.policy.closeMs) fail(`a close before its time: ${id}`);
    if (force && !open.some((close) => close.force)) fail(`force that nobody asked for: ${id}`);
  }

  #checkRoomEnded(id, force) {
    const asked = (end) => end.ids.includes(id) && (force ? end.force : this.#now <= end.at + endMs);
    if (!this.#roomEnds.some(asked)) fail(`an end of the room that was not asked for just now: ${id}`);
  }

  #checkMissing() {
    const { tabs, graceMs } = this.story.operator.policy.expect;
    const stayed = [...this.story.pages.values()].filter(
      (page) =>
        (this.#healthyAt.get(page.id) ?? Infinity) < this.#now && isUndisturbed(page, evidenceFrom(page) - graceMs),
    );
    if (stayed.length >= tabs) fail("a room that is missing though its tabs never left");
  }

  committed(events) {
    for (const { kind, tab, state, data } of events) {
      if (kind === "end-ordered") this.#orders.set(data.load, { ...data, tab });
      if (kind === "tab-state" && state === "ended") this.#healthyAt.set(data.load, null);
      if (isHealthy(state) && !this.#healthyAt.has(data.load)) this.#healthyAt.set(data.load, this.#now);
      if (kind !== "end-declined") continue;
      for (const [load, order] of this.#orders) if (order.tab === tab && !order.force) this.#orders.delete(load);
    }
  }

  /** A page, as it starts to end. */
  ends(page, reason, force) {
    this.outcomes.push(force ? `${reason} by force` : reason);
    const order = this.#orders.get(page.id);
    if (!order) fail(`an end with no order that stands: ${page.id}`);
    if (order.force) return;
    if (page.ending.unsaved.on) fail(`unsaved work that was ended: ${page.id}`);
    if (force || page.commands.anyRunning) fail(`a page that had no say in its end: ${page.id}`);
  }
}
