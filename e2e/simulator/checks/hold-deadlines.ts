// What should end does so in time once all is calm: unheld tabs, closes, forced ends, TTLs and a room's grace.

import type { JournalEvent } from "@tabwatch/presence";
import { endHandlersMs, endMs, isHealthy, relapseMs, returnMs } from "@tabwatch/protocol";
import { fail } from "../base/stage.ts";
import type { Room } from "../browser/page.ts";
import { absent, covers, type Decision, isUndisturbed } from "./holds.ts";
import { pageOf, recoveryMs } from "./truth.ts";

/** A wait before it is asked again, an offer, and its handlers. */
const endingMs = 3 * endMs + endHandlersMs;

export class HoldDeadlines {
  /** What is awaited, and since when. */
  #awaited = new Map<string, number>();
  readonly #closes = new Map<string, { request: Decision; at: number; stamp: number }>();
  readonly #forced = new Set<unknown>();
  /** How often each holder has asked for a hold. */
  readonly #asks = new Map<string, number>();
  #usedAt = 0;
  #recoveredStamp = -Infinity;

  constructor(private readonly room: Room) {}

  closed(request: Decision, id: string) {
    const { clock, stored } = this.room;
    const earlier = this.#closes.get(id);
    if (earlier?.request.stands()) return;
    // A close may be committed though its answer was lost. Its repeat then starts nothing anew.
    const first = earlier && stored.tabs.get(id)?.closing ? earlier : { at: clock.now, stamp: clock.stamp };
    this.#closes.set(id, { ...first, request });
  }

  asked(holder: string) {
    this.#asks.set(holder, (this.#asks.get(holder) ?? 0) + 1);
  }

  decided({ kind, tab, state, data }: JournalEvent) {
    const id = tab ?? "";
    const { clock, name, server } = this.room;
    if (kind.startsWith("hold-") || kind.startsWith("command-")) this.#usedAt = clock.now;
    if (kind === "room-recovered") this.#recoveredStamp = clock.stamp;
    const close = this.#closes.get(id);
    if (!close) return;
    const declined = kind === "end-declined" && data.reason === "closed";
    const over = kind === "close-cancelled" || (kind === "end-ordered" && data.force) || kind === "verdict-revised";
    if (declined || over || absent(state) || kind === "tab-gone") this.#closes.delete(id);
    if (!declined) return;
    const page = pageOf(this.room, server.core?.tab(name, id)?.load);
    const willing = page.bornAt < close.at - returnMs / 4 && page.app.objectedAt < close.at;
    if (willing && page.term !== undefined && !page.app.isEnding && isUndisturbed(page, close.at)) {
      fail(`a close that the server's own trouble undid: ${id}`);
    }
  }

  committed(events: JournalEvent[]) {
    for (const { kind, tab, state, stamp, data } of events) {
      if (kind === "end-ordered" && data.force) this.#forced.add(data.load);
      // A verdict that a new writer gives as it recovers is seen only here.
      const close = this.#closes.get(tab ?? "");
      if (close && absent(state) && stamp > close.stamp) this.#closes.delete(tab ?? "");
    }
  }

  audit() {
    const { clock, pages, policy, server, stored } = this.room;
    const before = this.#awaited;
    this.#awaited = new Map();
    const calmAt = server.trouble.until + recoveryMs;
    const due = (what: string, withinMs: number, notBefore = 0) => {
      const since = before.get(what) ?? clock.now;
      this.#awaited.set(what, since);
      if (clock.now > Math.max(since, calmAt, notBefore) + withinMs) fail(what);
    };
    /** Time away moves it, and never starts it again. */
    const dueAsServed = (what: string, withinMs: number) => {
      const since = before.get(what) ?? clock.now;
      this.#awaited.set(what, since);
      if (!server.trouble.on && clock.now > since + withinMs + server.awaySince(since).most) fail(what);
    };
    const { releaseMs, unviewedMs, unusedMs, closeMs, expect } = policy;
    const { holders = [], missingStamp } = stored.record ?? {};

    let healthy = 0;
    for (const {
      id,
      load: { id: load },
      verdict,
    } of stored.tabs.values()) {
      if (isHealthy(verdict.state)) healthy++;
      const { end, tab, worker, blocked, frozen, app, changedAt, revoked } = pageOf(this.room, load);
      if (end || revoked || !worker || blocked.on || frozen.on) continue;
      const fitAt = Math.max(changedAt, Math.max(tab.route.trouble.until, tab.tokenless.until) + recoveryMs);
      if (this.#forced.has(load)) due(`a forced end that never came: ${load}`, endingMs, fitAt);
      const close = this.#closes.get(id);
      if (close?.request.stands()) due(`a close that never came: ${id}`, closeMs + endingMs, Math.max(fitAt, close.at));
      if (!tab.traits.managed) continue;
      const kept = app.unsaved.on || app.runningCommands > 0 || holders.some((holder) => covers(holder, id));
      const waits = stored.commands.values().some((command) => !command.ending && command.bound?.tab === id);
      if (kept || waits) continue;
      const freeAt = Math.max(fitAt, this.#usedAt, app.unsaved.until);
      due(`an unheld tab that was not reaped: ${load}`, Math.max(releaseMs, unviewedMs, unusedMs) + endingMs, freeAt);
    }
    for (const { name, lease, ttlMs, exclusive, key } of holders) {
      // Each command of its key may start an exclusive hold's TTL again, and so does a request that is refused.
      const own = exclusive ? [...stored.commands.values()].filter(({ order }) => order.caller.id === key?.id) : [];
      const sent = `${exclusive && this.#asks.get(name)} ${own.length} ${own.filter(({ bound }) => bound).length}`;
      if (ttlMs) dueAsServed(`a hold that outlived its TTL: ${lease} (${sent})`, ttlMs + 1000);
    }
    const short = healthy < (expect?.tabs ?? 0);
    if (expect && short && missingStamp === null) {
      const changedAt = Math.max(...Array.from(pages.values(), (page) => page.changedAt));
      due("a room that is not called missing", expect.graceMs + 1500, changedAt + endMs);
    }
    if (!short && missingStamp) {
      const relapsed = missingStamp < this.#recoveredStamp + relapseMs;
      due("a room that is not called recovered", 1000 + (relapsed ? relapseMs : 0));
    }
  }

  settled() {
    return this.#awaited.size === 0;
  }
}
