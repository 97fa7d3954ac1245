// Draws the server's timeline of a room or of one tab.
import type { LaneView, TimelineView } from "@tabwatch/api";
import { tabName } from "@tabwatch/view-model";
import { useState } from "preact/hooks";
import { api } from "../../base/api.ts";
import { Link, setFilter, useQuery } from "../../base/router.tsx";
import { tabUrl } from "../../base/urls.ts";
import { AsTable, Table } from "../../components/table.tsx";
import { counted, formatTime, TabId, Time, UntrustedText, visibleText } from "../../components/text.tsx";
import { TimeBounds } from "../../components/time-range.tsx";
import { Card, Empty, Loaded } from "../../live/frame.tsx";
import { useRead } from "../../live/use-live.ts";
import { momentsOf, Track } from "./track.tsx";

const windows = {
  1: "Last minute",
  15: "Last 15 minutes",
  60: "Last hour",
  1440: "Last day",
  all: "All",
  exact: "Exact times",
};

function LaneName({ room, lane }: { room: string; lane: LaneView }) {
  const { known, text } = tabName({ ...lane, id: lane.tab });
  return (
    <span class="lane-name" title={visibleText(text)}>
      <Link href={tabUrl(room, lane.tab)}>
        {known && <UntrustedText text={known} />} <TabId id={lane.tab} />
      </Link>
    </span>
  );
}

function cutNote({ lanes }: TimelineView) {
  const cut = [...new Set(lanes.flatMap((lane) => lane.cut))];
  return cut.length > 0 && `Only the latest ${cut.join(" and ")} fit. Choose a shorter window for earlier ones.`;
}

function Lanes({ room, timeline, alone }: { room: string; timeline: TimelineView; alone: boolean }) {
  const { lanes, now } = timeline;
  const [from, to] = [Date.parse(timeline.since), Date.parse(timeline.until)];
  const rows = () =>
    lanes.flatMap((lane) =>
      momentsOf(lane, now).map((moment, index) => ({ ...moment, lane, key: `${lane.tab} ${index}` })),
    );
  return (
    <>
      <figure class={`timeline ${alone ? "alone" : ""}`}>
        <figcaption class="legend">
          <span>
            <i class="lead" /> Lead
          </span>
          <span>
            <i class="mark load" /> New load
          </span>
          <span>
            <i class="mark command" /> Command
          </span>
          <span>
            <i class="swatch quiet unknown" /> Unknown
          </span>
          <span class="caption">{cutNote(timeline)}</span>
        </figcaption>
        {lanes.map((lane) => (
          <div class="lane" key={lane.tab}>
            {!alone && <LaneName room={room} lane={lane} />}
            <Track lane={lane} timeline={timeline} />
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
            rows={rows()}
            keyOf={({ key }) => key}
            columns={[
              !alone && { title: "Tab", cell: ({ lane }) => <LaneName room={room} lane={lane} /> },
              { title: "Time", cell: ({ at }) => <Time at={at} /> },
              { title: "What", cell: ({ text }) => <UntrustedText text={text} /> },
              { title: "Why", class: "wide", cell: ({ why }) => <UntrustedText text={why} /> },
            ]}
          />
        )}
      </AsTable>
    </>
  );
}

type OthersProps = { timeline: TimelineView; trail: string[]; setTrail: (trail: string[]) => void };

function OtherTabs({ timeline: { tabs, omitted, omittedInTrouble, next }, trail, setTrail }: OthersProps) {
  if (omitted === 0 && trail.length === 0) return null;
  const troubled = omittedInTrouble > 0 && `, ${omittedInTrouble.toLocaleString()} of them with trouble`;
  return (
    <div class="buttons other-lanes">
      <span>
        Not drawn: {omitted.toLocaleString()} of {counted(tabs, "tab")}
        {troubled}.
      </span>
      <button type="button" disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
        Previous tabs
      </button>
      <button
        type="button"
        disabled={!next}
        onClick={() => next && next !== trail.at(-1) && setTrail([...trail, next])}
      >
        More tabs
      </button>
    </div>
  );
}

/** How much of the time after a gone tab's last verdict is drawn. */
const afterEndMs = 120_000;

function queryOf(chosen: string, { since, until }: { since?: string; until?: string }, goneSince = "") {
  if (chosen === "end") return { until: new Date(Date.parse(goneSince) + afterEndMs).toISOString() };
  return Number(chosen) ? { minutes: Number(chosen) } : { since: since ?? new Date(0).toISOString(), until };
}

/** A tab that is gone has `goneSince`, and its last minutes are shown first, however long ago they were. */
export function TimelineCard({ room, tab, goneSince }: { room: string; tab?: string; goneSince?: string }) {
  const query = useQuery<{ minutes?: string; since?: string; until?: string }>("minutes", "since", "until");
  const { minutes = "", since, until } = query;
  const options = goneSince ? { ...windows, end: "Its last minutes" } : windows;
  const chosen = since || until ? "exact" : Object.hasOwn(options, minutes) ? minutes : goneSince ? "end" : "15";
  const window = queryOf(chosen, query, goneSince);
  const [paging, setPaging] = useState({ query, trail: [] as string[] });
  const trail = paging.query === query ? paging.trail : [];
  const after = trail.at(-1);
  const live = useRead(
    (call) => api.getTimeline(room, { ...window, tab, after }, call),
    [room, tab, query, after, goneSince],
    {
      everyMs: 5000,
      // Each drawing is a cue, so it is read every second, or less often where reading is slow.
      cue: Symbol(),
    },
  );

  function choose(minutes: string) {
    const shownSince = minutes === "exact" ? live.snapshot?.since : undefined;
    setFilter({ minutes, since: shownSince, until: undefined });
  }
  const choice = (
    <select
      class="compact"
      aria-label="Span of the timeline"
      value={chosen}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      {Object.entries(options).map(([option, words]) => (
        <option key={option} value={option}>
          {words}
        </option>
      ))}
    </select>
  );
  return (
    <Card title="Timeline" aside={choice} stale={live.snapshot !== undefined && live.staleSince !== undefined}>
      {chosen === "exact" && (
        <div class="filters timeline-window">
          <TimeBounds />
        </div>
      )}
      <Loaded live={live}>
        {(timeline) => (
          <>
            {timeline.lanes.length > 0 && <Lanes room={room} timeline={timeline} alone={!!tab} />}
            {timeline.tabs === 0 && (
              <Empty>{tab ? "This tab was not" : "No tab was"} open in this time. Choose a longer one.</Empty>
            )}
            <OtherTabs timeline={timeline} trail={trail} setTrail={(trail) => setPaging({ query, trail })} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
