import { shortId } from "@tabwatch/view-model";

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const minuteOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const farDay = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const halfYearMs = 183 * 86_400_000;

export const formatDay = day.format;
export const formatMinute = minuteOfDay.format;
export const formatSecond = timeOfDay.format;

export function formatTime(at: string | number) {
  const date = new Date(at);
  if (date.toDateString() === new Date().toDateString()) return timeOfDay.format(date);
  return `${(Math.abs(Date.now() - +date) > halfYearMs ? farDay : day).format(date)}, ${timeOfDay.format(date)}`;
}

/** The server's time itself, not an age, which this browser's clock could get wrong. */
export const Time = ({ at }: { at: string }) => (
  <time dateTime={at} title={at}>
    {formatTime(at)}
  </time>
);

export const TabId = ({ id }: { id: string }) => <code title={id}>{shortId(id)}</code>;

/** Controls are spelled out, since they would be invisible or reorder the text around them. */
export const visibleText = (text: string) =>
  text.replace(
    /(?!\n)[\p{Cc}\p{Bidi_Control}]/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** Text that may hold anything that a tab said. */
export const UntrustedText = ({ text, class: style }: { text: string | null; class?: string }) =>
  text === null ? <span class="muted">–</span> : <bdi class={style}>{visibleText(text)}</bdi>;

export const counted = (count: number, noun: string, plural = `${noun}s`) =>
  `${count.toLocaleString()} ${count === 1 ? noun : plural}`;
export const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);

/** A share that is not zero never reads as zero. */
export function percent(part: number, whole: number) {
  const share = whole && (100 * part) / whole;
  return share > 0 && share < 0.1 ? "<0.1%" : `${share.toLocaleString(undefined, { maximumFractionDigits: 1 })}%`;
}
