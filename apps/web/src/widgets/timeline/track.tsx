// One tab's lane, as a picture and in words.
import type { LaneView, TimelineView } from "@tabwatch/api";
import { duration } from "@tabwatch/view-model";
import { StateIcon, toneOf } from "../../components/state.tsx";
import { formatTime, visibleText } from "../../components/text.tsx";

type Period = LaneView["leads"][number];

const lasted = ({ from, to, startRemoved }: Period, now: string) =>
  `for ${startRemoved ? "at least " : ""}${duration(Math.max(0, Date.parse(to ?? now) - Date.parse(from)))}`;
const startNote = ({ startRemoved }: Period) => (startRemoved ? "Retention has removed its start." : "");

const spanMoment = (span: LaneView["spans"][number], now: string) => ({
  at: span.from,
  text: `${span.state} ${lasted(span, now)}`,
  why: `${span.began ? `It began at ${formatTime(span.began)}, before an outage.` : startNote(span)} ${span.because}`.trim(),
});
const leadMoment = (lead: Period, now: string) => ({
  at: lead.from,
  text: `leads ${lasted(lead, now)}`,
  why: startNote(lead),
});
const markMoment = ({ at, kind, text }: LaneView["marks"][number]) => ({
  at,
  text: kind === "load" ? text : `command ${text}`,
  why: "",
});
const endMoment = ({ at, state, because }: LaneView["ends"][number]) => ({ at, text: `gone: ${state}`, why: because });

/** All that a lane shows, in order. */
export const momentsOf = ({ spans, leads, marks, ends }: LaneView, now: string) =>
  [
    ...spans.map((span) => spanMoment(span, now)),
    ...leads.map((lead) => leadMoment(lead, now)),
    ...marks.map(markMoment),
    ...ends.map(endMoment),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));

const hint = ({ at, text, why }: ReturnType<typeof endMoment>) =>
  visibleText(`${formatTime(at)} ${text}. ${why}`.trim());
const spokenMoments = 8;

export function Track({ lane, timeline: { since, until, now } }: { lane: LaneView; timeline: TimelineView }) {
  const [start, end] = [Date.parse(since), Date.parse(until)];
  const place = (at: string) => 100 * Math.min(1, Math.max(0, (Date.parse(at) - start) / Math.max(1, end - start)));
  const point = (at: string) => ({ left: `${place(at)}%` });
  const stretch = ({ from, to }: Period) => ({ ...point(from), width: `${place(to ?? until) - place(from)}%` });
  const begunBefore = ({ from, startRemoved }: Period) => (startRemoved || from < since ? "begun-before" : "");
  const marks = lane.marks.filter(({ kind }) => kind === "load");
  const spoken = momentsOf({ ...lane, marks }, now).slice(-spokenMoments);
  return (
    <div class="track" role="img" aria-label={visibleText(spoken.map(({ text }) => text).join(", "))}>
      {lane.spans.map((span, index) => (
        <span
          key={index}
          class={`span ${span.state === "unknown" ? "quiet unknown" : toneOf(span.state)} ${begunBefore(span)}`}
          style={stretch(span)}
          title={hint(spanMoment(span, now))}
        >
          <StateIcon state={span.state === "unknown" ? "awaiting" : span.state} />
          <span>{span.state}</span>
        </span>
      ))}
      {lane.leads.map((lead, index) => (
        <span key={`lead ${index}`} class="lead" style={stretch(lead)} title={hint(leadMoment(lead, now))} />
      ))}
      {lane.marks.map((mark, index) => (
        <span key={`mark ${index}`} class={`mark ${mark.kind}`} style={point(mark.at)} title={hint(markMoment(mark))} />
      ))}
      {lane.ends.map((end, index) => (
        <span
          key={`load-end ${index}`}
          class={`load-end ${toneOf(end.state)}`}
          style={point(end.at)}
          title={hint(endMoment(end))}
        >
          <StateIcon state={end.state} />
        </span>
      ))}
    </div>
  );
}
