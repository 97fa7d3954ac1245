import type { EventKind, EventView } from "@tabwatch/api";
import { Link, roomUrl } from "../router.tsx";
import { Icon } from "./icons.tsx";
import { StateBadge } from "./state.tsx";
import { duration, TabId, Time } from "./text.tsx";

const titles: Record<EventKind, string> = {
  "tab-state": "",
  "tab-gone": "gone",
  "tab-reloaded": "reloaded",
  "tab-duplicated": "duplicated",
  "tab-reconnected": "reconnected",
  "verdict-revised": "revised to",
  "leader-changed": "leader changed",
  "app-event": "app event",
  "command-started": "command started",
  "command-settled": "command settled",
  "hold-taken": "hold taken",
  "hold-released": "hold released",
  "close-scheduled": "close scheduled",
  "close-cancelled": "close cancelled",
  "end-ordered": "told to end",
  "end-declined": "kept",
  "room-missing": "room missing",
  "room-recovered": "room recovered",
  "policy-changed": "policy changed",
  "tokens-revoked": "tokens revoked",
  "writer-changed": "writer changed",
  "journal-gap": "gap in the journal",
};

const kindsWithVerdict: EventKind[] = ["tab-state", "tab-gone", "verdict-revised"];
const maxDetailLength = 200;

const shortId = (id: unknown) => (typeof id === "string" ? id.slice(0, 8) : "nobody");
const plain = (value: unknown) =>
  typeof value === "string" ? value.replace(/^([0-9a-f]{8})-[0-9a-f-]{27}$/, "$1") : JSON.stringify(value);

function detailOf({ kind, data }: EventView): string {
  if (kind === "leader-changed") return `From ${shortId(data.from)} to ${shortId(data.to)}, term ${data.term}.`;
  if (kind === "tab-reloaded") return `This is its load number ${data.loads}.`;
  if (kind === "tab-duplicated") return `A copy of ${shortId(data.of)}, with an id of its own.`;
  if (kind === "tab-reconnected") return `Back after ${duration(Number(data.gapMs))}.`;
  if (kind === "app-event") return `${data.name} ${JSON.stringify(data.data) ?? ""}`;
  if (typeof data.because === "string") return data.because;
  return Object.entries(data)
    .map(([name, value]) => `${name} ${plain(value)}`)
    .join(", ");
}

function Event({ event, acrossRooms }: { event: EventView; acrossRooms?: boolean }) {
  const title = titles[event.kind] ?? event.kind;
  const detail = detailOf(event);
  return (
    <li class="event">
      <div class="badges">
        {title && (
          <strong class="kind">
            {event.kind === "leader-changed" && <Icon name="crown" />}
            {title}
          </strong>
        )}
        {event.state && kindsWithVerdict.includes(event.kind) && <StateBadge state={event.state} />}
        {event.tab && <TabId id={event.tab} />}
        {acrossRooms && event.room && <Link href={roomUrl(event.room)}>{event.room}</Link>}
      </div>
      <Time at={event.at} />
      {detail && (
        <p class="muted">{detail.length > maxDetailLength ? `${detail.slice(0, maxDetailLength)}…` : detail}</p>
      )}
    </li>
  );
}

export function Events({ events, acrossRooms }: { events?: EventView[]; acrossRooms?: boolean }) {
  return (
    <section class="card events" aria-label="Recent events">
      <h2>Recent events</h2>
      {events?.length ? (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        <ol class="rows" tabIndex={0}>
          {events.toReversed().map((event) => (
            <Event key={event.seq} event={event} acrossRooms={acrossRooms} />
          ))}
        </ol>
      ) : (
        <p class="placeholder">{events ? "Nothing has happened yet." : "Loading…"}</p>
      )}
    </section>
  );
}
