// A line is text with styles. Every text passes through `clip`, which is where it is made safe for a terminal.
import type { Tone } from "@tabwatch/view-model";
import { fit, plain } from "../../output/text.ts";

export type Style = Tone | "strong" | "selected";
export type Span = { text: string; style?: Style };
export type Line = Span[];

export const span = (text: string, style?: Style): Span => ({ text, style });
export const quiet = (text: string) => span(text, "quiet");
export const strong = (text: string) => span(text, "strong");
export const widthOf = (line: Line) => line.reduce((sum, { text }) => sum + Bun.stringWidth(plain(text)), 0);
export const restyled = (line: Line, style: Style) => line.map(({ text }) => span(text, style));
export const joined = (parts: Line[], between = quiet(" · ")) =>
  parts.filter((part) => part.length > 0).flatMap((part, index) => (index ? [between, ...part] : part));

export function clip(line: Line, width: number): Line {
  const kept: Line = [];
  let left = width;
  for (const { text, style } of line) {
    if (left <= 0) break;
    const whole = plain(text);
    const shown = fit(whole, left);
    kept.push(span(shown, style));
    if (shown !== whole) break;
    left -= Bun.stringWidth(shown);
  }
  return kept;
}

/** Exactly this wide. */
export function filled(line: Line, width: number, toRight = false): Line {
  const kept = clip(line, width);
  const space = span(" ".repeat(Math.max(0, width - widthOf(kept))));
  return toRight ? [space, ...kept] : [...kept, space];
}

/** The left gives way. */
export const apart = (left: Line, right: Line, width: number): Line =>
  right.length > 0 ? [...filled(left, width - widthOf(right) - 1), span(" "), ...right] : left;

/** As many whole parts as fit. */
export function fitting(parts: Line[], width: number, between?: Span): Line {
  const line = joined(parts, between);
  return parts.length > 1 && widthOf(line) > width ? fitting(parts.slice(0, -1), width, between) : line;
}

export function rule(title: Line, note: Line, width: number): Line {
  const end = note.length > 0 ? [span(" "), ...note, quiet(" ─")] : [];
  const start = [quiet("─ "), ...clip(title, width - widthOf(end) - 4), span(" ")];
  return [...start, quiet("─".repeat(Math.max(0, width - widthOf(start) - widthOf(end)))), ...end];
}

export const wrapped = (text: string, width: number, style?: Style): Line[] =>
  Bun.wrapAnsi(plain(text), width, { hard: true })
    .split("\n")
    .map((part) => [span(part, style)]);

export const indented = (lines: Line[]) => lines.map((line) => [span("  "), ...line]);
export const ofHeight = (lines: Line[], height: number) => Array.from({ length: height }, (_, row) => lines[row] ?? []);

/** The part of a list that keeps its cursor in the middle. */
export function around<Item>(items: Item[], index: number, height: number) {
  const first = Math.max(0, Math.min(index - Math.floor(height / 2), items.length - height));
  return items.slice(first, first + height);
}

export const withCursor = (line: Line, selected: boolean, width: number): Line =>
  selected ? restyled(filled([span("› "), ...line], width), "selected") : [span("  "), ...line];

const codes: Record<Style, string> = {
  good: "32",
  info: "36",
  warn: "33",
  bad: "1;31",
  quiet: "2",
  strong: "1",
  selected: "7",
};

export const textOf = (line: Line) =>
  line
    .map(({ text }) => text)
    .join("")
    .trimEnd();
export const colouredTextOf = (line: Line) =>
  line.map(({ text, style }) => (style && text ? `\x1b[${codes[style]}m${text}\x1b[0m` : text)).join("");
