// Lays a tab's events out in time. It repeats the journal's verdicts, makes none, and says where nothing is known.
import { type EventKind, finalStates, liveStates, returnMs, silentSocketMs, type TabState } from "@tabwatch/protocol";
import type { Outage, Period } from "./outages.ts";

/** `data` has only the fields that are drawn. */
export type LaneEvent = {
  at: number;
  kind: EventKind;
  state: TabState | null;
  data: Partial<Record<"because" | "cause" | "load" | "id" | "name" | "outcome" | "loads" | "navigation", string>> &
    Partial<Record<"from" | "to", TabState>>;
};

export type LaneSource = {
  createdAt: number;
  verdict: { state: TabState; because: string; gone: boolean; sinceStamp: number };
  /** It has not been heard since the last outage. */
  awaited: boolean;
  /** The window's verdicts in order, with the last change of state before them and the first after them. */
  verdicts: LaneEvent[];
  /** Earlier verdicts of the window were not read. */
  cut: boolean;
  /** Retention has removed none of its events since then. */
  keptSince: number;
};

export type Span = Period & { state: TabState | "unknown"; because: string; startRemoved?: boolean; began?: number };
type End = { at: number; state: TabState; because: string; load?: string };

/** The longest that a tab gets to return after an outage, before it is judged. */
export const longestGraceMs = returnMs + silentSocketMs;

const reasons = {
  away: "The server was away.",
  partlyAway: "The server was away for some of this time.",
  unheard: "The server was away, and did not hear from the tab afterwards.",
  removed: "Retention has removed this part of its history.",
  cut: "It changed too often to show. Choose a shorter window.",
};

const unknown = (from: number, to: number, because: string): Span => ({ state: "unknown", from, to, because });
const isLive = ({ state }: Span) => state !== "unknown" && liveStates.includes(state);

/** What held before the first verdict that was read. */
function beginning({ createdAt, verdict, verdicts, cut, keptSince }: LaneSource): Span[] {
  const first = verdicts.find(({ state }) => state);
  const removedUntil = (to: number) => (createdAt < to ? [unknown(createdAt, to, reasons.removed)] : []);
  if (!first) {
    const { state, because, gone, sinceStamp: from } = verdict;
    return [...removedUntil(from), ...(gone ? [] : [{ state, because, from, to: Infinity }])];
  }
  if (cut) return [unknown(createdAt, first.at, reasons.cut)];
  const state = first.kind === "tab-gone" ? first.state : first.data.from;
  if (!state || finalStates.includes(state)) return [];
  const from = Math.min(Math.max(createdAt, keptSince), first.at);
  return [...removedUntil(from), { state, because: "", from, to: Infinity, startRemoved: true }];
}

function replay(source: LaneSource) {
  const spans = beginning(source);
  const ends: End[] = [];
  for (const { at, kind, state, data } of source.verdicts) {
    const { load, because = "" } = data;
    const last = spans.at(-1);
    // A revision of a load that has been succeeded has no state, and names the new end as `to`.
    const verdict = state ?? data.to;
    const isEnd = verdict && (kind === "tab-gone" || finalStates.includes(verdict));
    const revised = isEnd && ends.findLast((end) => end.load === load && (!state || end.at >= (last?.to ?? 0)));
    if (revised) Object.assign(revised, { state: verdict, because });
    if (revised || !state || (kind === "verdict-revised" && (isEnd || last?.to === Infinity))) continue;

    if (last?.to === Infinity) last.to = at;
    if (isEnd) ends.push({ at, state, because, load });
    else spans.push({ from: at, to: Infinity, state, because });
  }
  return { spans, ends };
}

/** From the span's last outage to its end, with earlier outages that left no time to judge the tab. */
function unheardIn(span: Span, outages: Outage[]) {
  const before = outages.filter(({ from, to }) => from < span.to && to > span.from);
  let from = before.pop()?.from;
  if (from === undefined) return [];
  for (const outage of before.reverse()) if (from - outage.to < longestGraceMs) from = outage.from;
  return [unknown(from, span.to, reasons.unheard)];
}

/** The parts of a span that lie outside the gap, and the gap in between. */
function split(span: Span, gap: Span): Span[] {
  const [from, to] = [Math.max(span.from, gap.from), Math.min(span.to, gap.to)];
  if (from >= to) return [span];
  const began = span.began ?? (span.startRemoved ? undefined : span.from);
  const parts = [
    { ...span, to: from },
    { ...gap, from, to },
    { state: span.state, because: span.because, from: to, to: span.to, began },
  ];
  return parts.filter((part) => part.from < part.to);
}

/** A tab's states and the ends of its loads. No outage, and no silence after one, passes for a live state. */
export function statesOf(source: LaneSource, outages: Outage[]) {
  const { spans, ends } = replay(source);
  const neverReturned = source.verdicts.filter(
    ({ at, kind, data: { cause } }) =>
      kind === "tab-state" &&
      (cause === "not-returned" ||
        (cause === "unobserved" && outages.some(({ to }) => to <= at && at - to < longestGraceMs))),
  );
  const silenceEnds = new Set([...neverReturned.map(({ at }) => at), ...(source.awaited ? [Infinity] : [])]);
  const withGaps = (span: Span) => {
    let parts = [span];
    const insert = (gap: Span, covers: (part: Span) => boolean) => {
      parts = parts.flatMap((part) => (covers(part) ? split(part, gap) : part));
    };
    if (silenceEnds.has(span.to)) for (const gap of unheardIn(span, outages)) insert(gap, isLive);
    for (const { from, to, exact } of outages) {
      if (to <= span.from || from >= span.to) continue;
      if (exact) insert(unknown(from, to, reasons.away), ({ state }) => state !== "unknown");
      else insert(unknown(from, to, reasons.partlyAway), isLive);
    }
    return parts;
  };
  return { spans: spans.flatMap(withGaps), ends };
}

const navigations = new Map([
  ["reload", " (a reload)"],
  ["navigate", " (a navigation)"],
  ["back-forward", " (Back or Forward)"],
]);

/** A command is marked where it started, with its latest outcome. */
export function marksOf(events: LaneEvent[]) {
  const marks = new Map<unknown, { at: number; kind: "load" | "command"; text: string }>();
  for (const event of events) {
    const { id, name, outcome = "started", loads, navigation = "" } = event.data;
    const how = navigations.get(navigation) ?? "";
    if (event.kind === "tab-reloaded") marks.set(event, { at: event.at, kind: "load", text: `load ${loads}${how}` });
    else marks.set(id, { at: marks.get(id)?.at ?? event.at, kind: "command", text: `${name}: ${outcome}` });
  }
  return [...marks.values()].sort((a, b) => a.at - b.at);
}
