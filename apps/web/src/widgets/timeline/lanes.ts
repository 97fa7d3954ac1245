// Lays a room's events out in time. It repeats the journal's verdicts, and makes none.
import type { EventView, TabState, TabView } from "@tabwatch/api";
import { goneStates, isTrouble, type ShownState, shownState } from "@tabwatch/view-model";

/** Times are the server's, in milliseconds. */
export type Span = { from: number; to: number };
export type StateSpan = Span & { state: ShownState; because: string };
export type Mark = { at: number; kind: "load" | "command"; text: string; id?: unknown };
/** How a load was found to be gone. */
export type LoadEnd = { at: number; state: TabState; because: string; load: unknown };
export type Lane = { tab: string; states: StateSpan[]; leads: Span[]; marks: Mark[]; ends: LoadEnd[] };

export type Timeline = Span & {
  lanes: Lane[];
  /** Why it starts no earlier: older events were not read, or lie outside the span. Null if it shows all. */
  cut: "events" | "span" | null;
  /** Tabs of the source that have no lane. */
  omitted: number;
};

export type Source = {
  /** The latest events, oldest first. */
  events: EventView[];
  /** Whether no event came before them. */
  complete: boolean;
  /** Tabs as they are now. They give the present time, and a lane to a tab that no event mentions. */
  tabs: Pick<TabView, "id" | "state" | "because" | "since" | "gone" | "awaitingReturn" | "leader" | "lastBeatAt">[];
  spanMs: number;
  maxLanes: number;
};

/** Ends the last of these spans, if it still runs. */
function finish(spans: Span[], at: number) {
  const last = spans.at(-1);
  if (last?.to === Infinity) last.to = at;
}

function addVerdict(lane: Lane, { kind, state, data }: EventView, at: number, start: number) {
  const because = String(data.because ?? "");
  const { states, ends } = lane;
  // A revision of a load that has been succeeded has no state, and names the new end as `to`.
  const verdict = state ?? (data.to as TabState | null);
  const isLoadEnd = verdict && (kind === "tab-gone" || goneStates.includes(verdict));
  const revised = isLoadEnd && ends.findLast(({ load, at }) => load === data.load && (!state || at >= lastEnd(lane)));
  if (revised) return void Object.assign(revised, { state: verdict, because });
  if (!state || (kind === "verdict-revised" && (isLoadEnd || lastEnd(lane) === Infinity))) return;

  const before = (kind === "tab-gone" ? state : data.from) as TabState | null;
  if (states.length + ends.length === 0 && kind !== "verdict-revised" && before && !goneStates.includes(before)) {
    states.push({ from: start, to: at, state: before, because: "" });
  }
  finish(states, at);
  if (isLoadEnd) ends.push({ at, state, because, load: data.load });
  else states.push({ from: at, to: Infinity, state, because });
}

const lastEnd = ({ states }: Lane) => states.at(-1)?.to ?? 0;

function addCommand({ marks }: Lane, { data: { id, name, outcome } }: EventView, at: number) {
  const text = `${name}: ${outcome ?? "started"}`;
  const started = marks.find((mark) => mark.id === id);
  if (started) started.text = text;
  else marks.push({ at, kind: "command", text, id });
}

function layOut({ events, tabs }: Source, start: number) {
  const lanes = new Map<string, Lane>();
  function laneOf(tab: string) {
    const lane = lanes.get(tab) ?? { tab, states: [], leads: [], marks: [], ends: [] };
    lanes.set(tab, lane);
    return lane;
  }

  let leadMoved = false;
  for (const event of events) {
    const { kind, tab, data } = event;
    const at = Date.parse(event.at);
    if (!tab) continue;
    if (kind === "tab-state" || kind === "tab-gone" || kind === "verdict-revised") {
      addVerdict(laneOf(tab), event, at, start);
    } else if (kind === "tab-reloaded") {
      laneOf(tab).marks.push({ at, kind: "load", text: `load ${data.loads}` });
    } else if (kind === "command-started" || kind === "command-settled") {
      addCommand(laneOf(tab), event, at);
    } else if (kind === "leader-changed") {
      if (typeof data.from === "string") {
        const { leads } = laneOf(data.from);
        if (leadMoved) finish(leads, at);
        else leads.push({ from: start, to: at });
      }
      if (typeof data.to === "string") laneOf(data.to).leads.push({ from: at, to: Infinity });
      leadMoved = true;
    }
  }

  for (const tab of tabs) {
    const { id, because, since, gone, leader, lastBeatAt } = tab;
    const state = shownState(tab);
    if (gone) continue;
    const { states, ends, leads } = laneOf(id);
    const from = Math.max(start, Date.parse(since));
    if (states.length + ends.length === 0) states.push({ from, to: Infinity, state, because });
    const last = states.at(-1);
    if (state === "awaiting" && last?.to === Infinity && last.state !== state) {
      last.to = Math.max(last.from, Date.parse(lastBeatAt ?? since));
      states.push({ from: last.to, to: Infinity, state, because });
    }
    if (leader && !leadMoved) leads.push({ from: states[0]?.from ?? from, to: Infinity });
  }
  return [...lanes.values()];
}

function clip(lane: Lane, { from, to }: Span): Lane {
  const spans = <One extends Span>(all: One[]) =>
    all
      .filter((one) => one.to > from)
      .map((one) => ({ ...one, from: Math.max(from, one.from), to: Math.min(to, one.to) }));
  const points = <One extends { at: number }>(all: One[]) => all.filter(({ at }) => at >= from);
  const { tab, states, leads, marks, ends } = lane;
  return { tab, states: spans(states), leads: spans(leads), marks: points(marks), ends: points(ends) };
}

/** Where there are too many tabs, leaders come first, then those that had trouble, and then the latest to change. */
function worthiest(lanes: Lane[], count: number) {
  const notable = ({ states, ends, leads }: Lane) =>
    leads.length > 0 ? 2 : Number([...states, ...ends].some(({ state }) => isTrouble(state)));
  const changedAt = ({ states, ends }: Lane) => Math.max(states.at(-1)?.from ?? 0, ends.at(-1)?.at ?? 0);
  const kept = lanes.toSorted((a, b) => notable(b) - notable(a) || changedAt(b) - changedAt(a)).slice(0, count);
  return lanes.filter((lane) => kept.includes(lane));
}

/** Null if there is nothing to show. It ends at the latest time that the server gave, since a browser's clock may be off. */
export function timelineOf(source: Source): Timeline | null {
  const { events, complete, tabs, spanMs, maxLanes } = source;
  const start = Date.parse(events[0]?.at ?? "");
  if (Number.isNaN(start)) return null;
  const stamps = [
    ...events.map(({ at }) => at),
    ...tabs.flatMap(({ since, lastBeatAt }) => [since, lastBeatAt ?? since]),
  ];
  const to = Math.max(...stamps.map((stamp) => Date.parse(stamp)));
  const from = Math.max(start, to - spanMs);
  const lanes = layOut(source, start)
    .map((lane) => clip(lane, { from, to }))
    .filter(({ states, ends }) => states.length + ends.length > 0);
  const cut = from > start ? "span" : complete ? null : "events";
  return { from, to, cut, lanes: worthiest(lanes, maxLanes), omitted: Math.max(0, lanes.length - maxLanes) };
}
