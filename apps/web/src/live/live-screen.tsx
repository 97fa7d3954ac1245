import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Events } from "../parts/events.tsx";
import { Icon } from "../parts/icons.tsx";
import { Notice } from "../parts/notice.tsx";
import { Time } from "../parts/text.tsx";
import { Link, roomsUrl } from "../router.tsx";
import type { Live } from "./use-live.ts";

/** A restart is over by then, and deserves no alarm. */
const quietOutageMs = 2500;

/** When the outage began, once it has lasted. */
function useStaleSince(outage: boolean) {
  const [since, setSince] = useState<string>();
  useEffect(() => {
    if (!outage) return setSince(undefined);
    const began = new Date().toISOString();
    const timer = setTimeout(() => setSince(began), quietOutageMs);
    return () => clearTimeout(timer);
  }, [outage]);
  return since;
}

function Contact({ current, outage }: Live<unknown>) {
  return (
    <span class={`contact ${current ? "good" : "quiet"}`} role="status">
      <Icon name={current ? "pulse" : "turning"} />
      {current ? "Live" : outage ? "Reconnecting" : "Connecting"}
    </span>
  );
}

type Props<Snapshot> = {
  live: Live<Snapshot>;
  heading: ComponentChildren;
  /** Shown above the snapshot, whether or not that has loaded. */
  lead?: ComponentChildren;
  /** Whether the events come from several rooms. */
  acrossRooms?: boolean;
  children: (snapshot: Snapshot) => ComponentChildren;
};

/** The frame of every live screen. It keeps loading, refused and out of touch apart from empty. */
export function LiveScreen<Snapshot>({ live, heading, lead, acrossRooms, children }: Props<Snapshot>) {
  const staleSince = useStaleSince(live.outage !== undefined);
  if (live.refusal) {
    return (
      <Notice title="This cannot be shown">
        <p>{live.refusal}</p>
        <Link href={roomsUrl}>See the rooms</Link>
      </Notice>
    );
  }
  return (
    <>
      <header class="heading">
        <div>{heading}</div>
        <Contact {...live} />
      </header>
      {staleSince && (
        <div class="banner warn" role="alert">
          <Icon name="unplugged" />
          <p>
            <strong>
              Out of touch with the server since <Time at={staleSince} />.
            </strong>{" "}
            What you see may be out of date. Still trying: {live.outage?.message}
          </p>
        </div>
      )}
      <div class={staleSince ? "columns stale" : "columns"}>
        <div class="stack">
          {lead}
          {live.snapshot === undefined ? <p class="card placeholder">Loading…</p> : children(live.snapshot)}
        </div>
        <Events events={live.events} acrossRooms={acrossRooms} />
      </div>
    </>
  );
}
