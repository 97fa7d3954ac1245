// The frame of every screen. It keeps loading, failed and out of touch apart from empty.
import type { ComponentChildren } from "preact";
import { Link, useTitle } from "../base/router.tsx";
import { Icon } from "../components/icons.tsx";
import { Time, visibleText } from "../components/text.tsx";
import type { Live } from "./use-live.ts";

function Contact({ current, outage, refusal, events, readAt }: Live<unknown>) {
  const waiting = refusal ? "Failed" : outage ? "Reconnecting" : "Connecting";
  const streams = current && events;
  return (
    <span
      class={`contact ${streams ? "good" : "quiet"}`}
      role="status"
      aria-live={current && !events ? "off" : undefined}
    >
      <Icon name={streams ? "pulse" : current ? "clock" : refusal ? "barred" : "turning"} />
      {streams ? (
        "Live"
      ) : current && readAt ? (
        <span>
          As of <Time at={readAt} />
        </span>
      ) : (
        waiting
      )}
    </span>
  );
}

type PageProps = {
  title: string;
  /** The screens above this one. */
  trail?: [name: string, href: string][];
  /** What the screen is chiefly about. */
  live: Live<unknown>;
  buttons?: ComponentChildren;
  children: ComponentChildren;
};

export function Page({ title, trail = [], live, buttons, children }: PageProps) {
  useTitle(visibleText(title));
  return (
    <div class="stack">
      <header class="heading">
        <div class="trail">
          {trail.map(([name, href]) => (
            <span key={href}>
              <Link href={href}>{visibleText(name)}</Link>
            </span>
          ))}
          <h1>{visibleText(title)}</h1>
        </div>
        <Contact {...live} />
        {buttons && <div class="buttons">{buttons}</div>}
      </header>
      {live.staleSince && (
        <div class="banner warn" role="alert">
          <Icon name="unplugged" />
          <p>
            <strong>
              Out of touch with the server since <Time at={live.staleSince} />.
            </strong>{" "}
            What you see may be out of date. Still trying: {live.outage?.message}
          </p>
        </div>
      )}
      {children}
    </div>
  );
}

type LoadedProps<Snapshot> = { live: Live<Snapshot>; children: (snapshot: Snapshot) => ComponentChildren };

/** Only an answer of the server's reaches `children`, so "none" never stands for "not known". */
export function Loaded<Snapshot>({ live, children }: LoadedProps<Snapshot>) {
  const { snapshot, refusal, staleSince, outage } = live;
  if (snapshot !== undefined) return <>{children(snapshot)}</>;
  if (!refusal && !staleSince) return <p class="placeholder loading">Loading…</p>;
  return (
    <p class="placeholder failed">
      <Icon name="warning" />
      <strong>This could not be read.</strong>
      {refusal ?? `Still trying: ${outage?.message}`}
    </p>
  );
}

type CardProps<Snapshot> = LoadedProps<Snapshot> & { title: string; aside?: ComponentChildren };

export const LiveCard = <Snapshot,>({ title, aside, live, children }: CardProps<Snapshot>) => (
  <Card title={title} aside={aside} stale={live.snapshot !== undefined && live.staleSince !== undefined}>
    <Loaded live={live}>{children}</Loaded>
  </Card>
);

export function Card(props: {
  title: string;
  aside?: ComponentChildren;
  stale?: boolean;
  children: ComponentChildren;
}) {
  return (
    <section class={props.stale ? "card stale" : "card"} aria-label={props.title}>
      <header>
        <h2>{visibleText(props.title)}</h2>
        {props.stale && <span class="label">may be out of date</span>}
        <div class="aside">{props.aside}</div>
      </header>
      {props.children}
    </section>
  );
}

export const Empty = ({ children }: { children: ComponentChildren }) => <p class="placeholder">{children}</p>;
