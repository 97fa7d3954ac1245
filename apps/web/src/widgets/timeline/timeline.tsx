import type { TabView } from "@tabwatch/api";
import { duration } from "@tabwatch/view-model";
import { useQuery } from "../../base/router.tsx";
import { Range } from "../../components/filters.tsx";
import { StateIcon, toneOf } from "../../components/state.tsx";
import { AsTable, Table } from "../../components/table.tsx";
import { counted, formatTime, UntrustedText, visibleText } from "../../components/text.tsx";
import { Empty, LiveCard } from "../../live/frame.tsx";
import { eventsOf, type Live } from "../../live/use-live.ts";
import { TabLink } from "../events.tsx";
import { type Lane, type Span, type Timeline, timelineOf } from "./lanes.ts";

/** For the live query of a screen that has a timeline. */
export const keptEvents = 500;
const maxLanes = 12;
const spans = { 1: "Last minute", 15: "Last 15 minutes", 60: "Last hour", 1440: "Last day", all: "All" };

/** All that a lane shows, in order. */
const momentsOf = ({ tab, states, leads, marks, ends }: Lane) =>
  [
    ...states.map(({ from, to, state }) => ({ at: from, text: `${state} for ${duration(to - from)}` })),
    ...leads.map(({ from, to }) => ({ at: from, text: `leads for ${duration(to - from)}` })),
    ...marks.map(({ at, kind, text }) => ({ at, text: kind === "load" ? text : `command ${text}` })),
    ...ends.map(({ at, state }) => ({ at, text: `gone: ${state}` })),
  ]
    .sort((a, b) => a.at - b.at)
    .map((moment, index) => ({ ...moment, tab, key: `${tab} ${index}` }));

function Track({ lane, window }: { lane: Lane; window: Span }) {
  const share = (ms: number) => `${(100 * ms) / Math.max(1, window.to - window.from)}%`;
  const point = (at: number) => ({ left: share(at - window.from) });
  const stretch = ({ from, to }: Span) => ({ ...point(from), width: share(to - from) });
  const hint = (at: number, text: string) => visibleText(`${formatTime(at)} ${text}`);
  const latest = momentsOf(lane).slice(-8);
  return (
    <div class="track" role="img" aria-label={visibleText(latest.map(({ text }) => text).join(", "))}>
      {lane.states.map((span, index) => (
        <span
          key={index}
          class={`span ${toneOf(span.state)}`}
          style={stretch(span)}
          title={hint(span.from, `${span.state} for ${duration(span.to - span.from)}. ${span.because}`)}
        >
          <StateIcon state={span.state} />
          <span>{span.state}</span>
        </span>
      ))}
      {lane.leads.map((span, index) => (
        <span key={`lead ${index}`} class="lead" style={stretch(span)} title={hint(span.from, "leads")} />
      ))}
      {lane.marks.map(({ at, kind, text }, index) => (
        <span key={`mark ${index}`} class={`mark ${kind}`} style={point(at)} title={hint(at, text)} />
      ))}
      {lane.ends.map(({ at, state, because }, index) => (
        <span
          key={`load-end ${index}`}
          class={`load-end ${toneOf(state)}`}
          style={point(at)}
          title={hint(at, `${state}. ${because}`)}
        >
          <StateIcon state={state} />
        </span>
      ))}
    </div>
  );
}

function limitsOf({ cut, from, omitted }: Timeline) {
  const start = formatTime(from);
  const cuts = { events: `Cut at ${start}: it shows the last ${keptEvents} events.`, span: `Cut at ${start}.` };
  return `${cut ? cuts[cut] : "From the first event."}${omitted ? ` At least ${counted(omitted, "more tab")} not drawn.` : ""}`;
}

function Lanes({ room, timeline, alone }: { room: string; timeline: Timeline; alone: boolean }) {
  const { from, to, lanes, cut } = timeline;
  return (
    <>
      <figure class={`timeline ${cut ? "cut" : ""} ${alone ? "alone" : ""}`}>
        <figcaption class="legend">
          {!alone && (
            <span>
              <i class="lead" /> Lead
            </span>
          )}
          <span>
            <i class="mark load" /> New load
          </span>
          <span>
            <i class="mark command" /> Command
          </span>
          <span class="caption">{limitsOf(timeline)}</span>
        </figcaption>
        {lanes.map((lane) => (
          <div class="lane" key={lane.tab}>
            {!alone && <TabLink room={room} tab={lane.tab} />}
            <Track lane={lane} window={timeline} />
          </div>
        ))}
        <div class="ticks">
          {[0, 1, 2, 3, 4].map((quarter) => (
            <span key={quarter}>{formatTime(from + ((to - from) * quarter) / 4)}</span>
          ))}
        </div>
      </figure>
      <AsTable>
        {() => (
          <Table
            class="figures"
            rows={lanes.flatMap(momentsOf)}
            keyOf={({ key }) => key}
            columns={[
              { title: "Tab", cell: ({ tab }) => <TabLink room={room} tab={tab} /> },
              { title: "Time", cell: ({ at }) => formatTime(at) },
              { title: "What", class: "wide", cell: ({ text }) => <UntrustedText text={text} /> },
            ]}
          />
        )}
      </AsTable>
    </>
  );
}

type Props = {
  room: string;
  live: Live<unknown>;
  tabs: TabView[];
  /** The events are one tab's. They do not say when another took the lead, so no lead is drawn. */
  alone?: boolean;
};

export function TimelineCard({ room, live, tabs, alone = false }: Props) {
  const { minutes = "" } = useQuery<{ minutes?: string }>("minutes");
  const span = Object.hasOwn(spans, minutes) ? minutes : "15";
  const range = <Range name="minutes" label="Span of the timeline" value={span} options={spans} />;
  return (
    <LiveCard title="Timeline" live={eventsOf(live)} aside={range}>
      {(events) => {
        const timeline = timelineOf({
          events: alone ? events.filter(({ kind }) => kind !== "leader-changed") : events,
          complete: events.length < keptEvents,
          tabs: alone ? tabs.map((tab) => ({ ...tab, leader: false })) : tabs,
          spanMs: Number(span) * 60_000 || Infinity,
          maxLanes,
        });
        if (timeline?.lanes.length) return <Lanes room={room} timeline={timeline} alone={alone} />;
        return <Empty>{timeline?.cut ? `No tab to draw. ${limitsOf(timeline)}` : "No tab has been here yet."}</Empty>;
      }}
    </LiveCard>
  );
}
