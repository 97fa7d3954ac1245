// What must hold of verdicts, leaders and emits: at each event of the core, at each commit, and in time once all is calm.

import type { JournalEvent, TabRecord } from "@tabwatch/presence";
import {
  closeAbnormal,
  closeSuperseded,
  fallbackMs,
  leavingMs,
  pingMs,
  pollMs,
  reloadMs,
  type ServerFrame,
  slowBeatMs,
  successionAfterRestartMs,
} from "@tabwatch/protocol";
import { fail } from "../base/stage.ts";
import { calmDelayMs, type Route } from "../browser/network.ts";
import type { Page, Room } from "../browser/page.ts";
import { blindSpots } from "./blind-spots.ts";
import { dueVerdict, evidenceFrom, isTrue, pageOf, recoveryMs, slowestBeatIn, storedPage } from "./truth.ts";

/** The longest that a verdict can take with no trouble: three slow beats, a probe, and its answer. */
const silenceIn = (room: Room) => 3 * slowestBeatIn(room) + 2000;
/** The longest that a room can wait: a slow beat's silence, or a goodbye, a wait for the next load, and its boot. */
const failoverMs = 2 * reloadMs + leavingMs;

/** A worker waits for a WebSocket that goes unanswered, and says hello over HTTP at its next ping. */
const helloDelayMs = ({ firewall }: Route) => (firewall === "ignores" ? fallbackMs + pingMs + calmDelayMs : 0);

/** By when a load has its id. A copy may have to wait out its original's reload. */
const identifiedAt = ({ worker, tab, dropped, blocked }: Page) =>
  Math.max((worker?.startedAt ?? 0) + helloDelayMs(tab.route), dropped.until + 1000, blocked.until + 1500) +
  (tab.original ? reloadMs + 500 : successionAfterRestartMs);

export class VerdictChecks {
  /** The blind spots that this story ran into. */
  readonly blindSpots = new Set<string>();
  #term = 0;
  readonly #leaders = new Map<number, unknown>();
  /** The numbers of the stored emits, by load. */
  readonly #emits = new Map<string, number[]>();
  #leaderlessAt: number | null = null;
  #rivalsAt: number | null = null;

  constructor(private readonly room: Room) {}

  #wrong(page: Page, said: string, message: string, cause?: unknown) {
    const spot = Object.keys(blindSpots).find((name) => blindSpots[name]?.(page, said, cause));
    if (!spot) fail(message);
    this.blindSpots.add(spot);
    page.misjudged = true;
  }

  #troubleUntil({ tab }: Page) {
    return Math.max(this.room.server.trouble.until, tab.route.trouble.until, tab.tokenless.until);
  }

  #isCalm(page: Page, at = this.room.clock.now) {
    return this.#troubleUntil(page) + recoveryMs < at && !page.revoked;
  }

  #isFit(page: Page) {
    return !page.end && page.worker && !page.blocked.on && !page.frozen.on && page.tab.traits.mayLead;
  }

  // Safety

  /** An event, at the moment when the core makes it. */
  decided(event: JournalEvent) {
    const { kind, data } = event;
    const state = event.state ?? (kind === "verdict-revised" ? (data.to as string) : null);
    if (state && kind !== "tab-gone" && !isTrue(pageOf(this.room, data.load), state, data.cause)) {
      const page = pageOf(this.room, data.load);
      this.#wrong(page, state, `a false verdict: ${state}/${data.cause} of ${page.id}`, data.cause);
    }
    if (kind === "tab-reloaded") this.#checkSuccessor(pageOf(this.room, data.from), pageOf(this.room, data.load));
    if (kind === "tab-duplicated") this.#checkCopy(pageOf(this.room, data.load));
    if (kind === "leader-changed" && data.from && data.reason !== "claimed") this.#checkDeposed(data);
  }

  #checkSuccessor(former: Page, successor: Page) {
    if (isTrue(former, "closed", "disconnected") || former.end) return;
    this.#wrong(former, "replaced", `a live tab lost its id: ${successor.id} took it from ${former.id}`);
  }

  #checkCopy(page: Page) {
    const { tabs } = this.room;
    if (page.tab.original || tabs.some((tab) => tab.original === page.tab)) return;
    this.#wrong(page, "duplicate", `a false duplicate: ${page.id} is its tab's next load`);
  }

  #checkDeposed({ from, reason }: JournalEvent["data"]) {
    const page = storedPage(this.room, from as string);
    if (!page || !this.#isFit(page)) return;
    // A socket that is opening on a frozen writer is given up only after a while, and the next opens after a backoff.
    const stuck = !page.worker?.welcomed && this.room.server.frozenWriter.since(this.room.clock.now - recoveryMs);
    if (stuck && reason === "no-socket") return;
    const since = evidenceFrom(page);
    const faltered = [page.blocked, page.frozen, page.dropped].some((spans) => spans.since(since));
    const { route, tokenless } = page.tab;
    if (faltered || page.misjudged || page.revoked || page.bornAt > since) return;
    if (route.trouble.since(since - recoveryMs) || tokenless.since(since - recoveryMs)) return;
    this.#wrong(page, "deposed", `a needless change of leader: ${page.id} lost it as ${reason}`);
  }

  committed(events: JournalEvent[]) {
    const { stored } = this.room;
    for (const { kind, data } of events) {
      if (kind === "leader-changed") {
        const term = data.term as number;
        if (term <= this.#term) fail(`a term that did not rise: ${term} after ${this.#term}`);
        this.#term = term;
        this.#leaders.set(term, data.to);
      }
      if (kind === "app-event") {
        const { load, n } = data.data as { load: string; n: number };
        const numbers = this.#emits.get(load) ?? [];
        if (n <= (numbers.at(-1) ?? 0)) fail(`an emit stored twice or out of order: ${n} of ${load}`);
        this.#emits.set(load, [...numbers, n]);
      }
    }
    if (stored.record && stored.record.term !== this.#term) fail(`a stored term that is not the journal's`);
    for (const { id, leader } of stored.tabs.values()) {
      if (leader !== (id === stored.record?.leader)) fail(`two leaders: ${id} disagrees with its room`);
    }
  }

  /** A frame, as it reaches a page. */
  told(page: Page, frame: ServerFrame) {
    if (frame.t === "emitted" && !this.#emits.get(page.id)?.includes(frame.n)) {
      fail(`an acknowledged emit that is not stored: ${frame.n} of ${page.id}`);
    }
    if (frame.t !== "welcome" && frame.t !== "lead") return;
    if (frame.term < (page.term ?? 0)) fail(`a term that fell: ${page.id} heard ${frame.term} after ${page.term}`);
    page.term = frame.term;
    if (!frame.leader) return;
    if (this.#leaders.get(frame.term) !== page.worker?.tab) fail(`two leaders: ${page.id} in term ${frame.term}`);
  }

  refused(page: Page, code: number) {
    if (code === closeSuperseded) this.#wrong(page, "superseded", `a live load was told that it is over: ${page.id}`);
  }

  // Liveness

  audit() {
    const { clock, pages, server, stored } = this.room;
    if (server.trouble.until + recoveryMs >= clock.now) {
      this.#leaderlessAt = this.#rivalsAt = null;
      return;
    }
    const rows = new Map<string, TabRecord>();
    for (const row of stored.tabs.values()) rows.set(row.load.id, row);
    let candidate = false;
    let leaders = 0;
    for (const page of pages.values()) {
      if (!this.#isCalm(page)) continue;
      this.#auditVerdict(page, rows.get(page.id));
      if (!this.#isFit(page) || clock.now - page.changedAt < 3000) continue;
      candidate = true;
      if (page.worker?.trustsLead) leaders++;
      for (const [key, at] of page.app.unanswered) {
        if (clock.now - Math.max(at, identifiedAt(page)) > 3000) fail(`no answer in time: frame ${key} of ${page.id}`);
      }
    }
    this.#rivalsAt = leaders > 1 ? (this.#rivalsAt ?? clock.now) : null;
    // A tab on HTTP hears that it has lost the lead at its next poll.
    const learnsInMs = 250 + (pages.values().some(({ worker }) => worker?.polls) ? pollMs : 0);
    if (clock.now - (this.#rivalsAt ?? Infinity) > learnsInMs)
      fail("two leaders: both pages believe it, and all is calm");

    const leader = storedPage(this.room, stored.record?.leader);
    const fitLeads = leader && this.#isFit(leader) && (leader.worker?.leads || !this.#isCalm(leader));
    // A leader keeps the lead for a while behind a dialog.
    const led = fitLeads || leader?.dialogs.on;
    this.#leaderlessAt = candidate && !led ? (this.#leaderlessAt ?? clock.now) : null;
    if (clock.now - (this.#leaderlessAt ?? Infinity) > failoverMs) fail("no leader in time");
  }

  #auditVerdict(page: Page, row: TabRecord | undefined) {
    const { end, tab, changedAt } = page;
    const { now } = this.room.clock;
    const state = row?.verdict.state;
    const late = (due: string) => fail(`no true verdict in time: ${due} is due, and it says ${state} of ${page.id}`);
    // A page that stopped running before its hello may be unknown, and one that comes back may wait for its id.
    const backAt = Math.max(this.#troubleUntil(page) + recoveryMs + successionAfterRestartMs, identifiedAt(page));
    if (!row && (end || page.blocked.on || page.frozen.on || now < backAt)) return;
    // One that slept through an outage may take up its backoff where it left off.
    const outage = this.room.server.trouble.since(page.bornAt);
    if (!end && outage && !page.worker?.welcomed && now < changedAt + recoveryMs) return;
    if (page.misjudged && (end || page.frozen.on)) return;
    // What was said during trouble may be lost for good, which leaves only silence to go by.
    const undisturbed = this.#isCalm(page, changedAt);
    const due = dueVerdict(page);
    if (due && (undisturbed || !(end || page.frozen.on))) {
      // A load that shares its id with another first waits to learn which of them keeps it.
      const from = Math.max(
        changedAt,
        (page.worker?.startedAt ?? 0) + successionAfterRestartMs,
        page.dropped.until + leavingMs,
      );
      if (now > from + due.withinMs && state !== due.verdict) late(due.verdict);
      return;
    }
    if (!end || !page.worker) return;
    if (undisturbed && end.connected && end.code !== closeAbnormal && page.bornAt < end.at - leavingMs) {
      if (now > end.at + 3500 && !row?.verdict.gone) late("gone");
      const quiet =
        !this.room.policy.beatMs &&
        [page.blocked, page.hidden, page.dropped].every((spans) => !spans.since(end.at - slowBeatMs));
      const plain =
        end.how === "crash" && (tab.traits.firefox || (tab.traits.beacons && quiet && this.#isCalm(page, page.bornAt)));
      if (now > end.at + 3000 && plain && state !== "crashed") late("crashed");
    }
    const alive = state === "present" || state === "busy" || state === "hung" || state === "leaving";
    // A next load that was never welcomed may have no row, so its own leaving shows on this one.
    const justLeft = (next: Page) =>
      next.previous === page && next.term === undefined && now <= (next.end?.at ?? -Infinity) + leavingMs + 500;
    if (state === "leaving" && this.room.pages.values().some(justLeft)) return;
    // A dialog that opens before the worker has said hello keeps a live page just as silent.
    if (row?.verdict.cause === "dialog" && row.load.heardAt === null) return;
    if (alive && now > Math.max(end.at, this.#troubleUntil(page)) + silenceIn(this.room)) late("any end");
  }

  /** Whether every deadline above has had its time. */
  settled() {
    const { clock, pages } = this.room;
    if (this.#leaderlessAt !== null) return false;
    for (const page of pages.values()) {
      if (page.blocked.on || page.frozen.on) return false;
      const waitMs = page.end ? silenceIn(this.room) : 6000;
      if (clock.now <= Math.max(page.changedAt + waitMs, this.#troubleUntil(page) + silenceIn(this.room)) + 1000)
        return false;
    }
    return true;
  }

  finished() {
    const { stored } = this.room;
    for (const { id, verdict, leader } of stored.tabs.values()) {
      if (!verdict.gone || leader) fail(`a tab that never went: ${id} is ${verdict.state}`);
    }
  }
}
