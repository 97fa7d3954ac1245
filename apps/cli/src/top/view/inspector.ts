import { megabytes, shownState } from "@tabwatch/view-model";
import type { SnapshotFor } from "../state/messages.ts";
import type { Model } from "../state/model.ts";
import { clock, counted, flagsOf, seconds, sortedPairs, stateAge, stateSpan } from "./format.ts";
import { filled, indented, joined, type Line, quiet, type Style, span, wrapped } from "./line.ts";

const nameWidth = 10;
const bars = "▁▂▃▄▅▆▇█";

function heapOf({ tab, samples }: SnapshotFor<"tab">) {
  const { heapBytes, heapLimitBytes } = tab.census ?? {};
  if (heapBytes === undefined) return null;
  const heaps = samples.flatMap((sample) => sample.heapBytes ?? []);
  const chart = heaps.map((bytes) => bars[Math.round((bytes / Math.max(1, ...heaps)) * (bars.length - 1))]).join("");
  return `${megabytes(heapBytes)}${heapLimitBytes ? ` of ${megabytes(heapLimitBytes)}` : ""}  ${chart}`;
}

export function inspector(model: Model, snapshot: SnapshotFor<"tab">): Line[] {
  const { tab } = snapshot;
  const { census } = tab;
  const width = model.size.columns - 3;
  const field = (name: string, text: string | null | undefined, style?: Style) =>
    text
      ? wrapped(text, width - nameWidth, style).map((line, row) => [
          ...filled([quiet(row ? "" : name)], nameWidth),
          ...line,
        ])
      : [];
  const lasted = stateAge(model, tab);
  const verdict = [
    stateSpan(shownState(tab)),
    span(`${tab.cause ? ` (${tab.cause})` : ""}${lasted ? ` for ${lasted}` : ""}`),
  ];
  const sinceReceived = model.now - (model.page.receivedAt ?? model.now);
  return indented([
    joined([verdict, ...(tab.gone ? [[quiet("gone")]] : flagsOf(model, tab))]),
    ...wrapped(tab.because, width),
    [],
    ...tab.errors.toReversed().flatMap(({ at, message }) => field("error", `${clock(model, at)} ${message}`, "warn")),
    ...field("heap", heapOf(snapshot)),
    ...field("DOM", census?.domNodes === undefined ? null : counted(census.domNodes, "node")),
    ...field("gauges", sortedPairs(census?.gauges)),
    ...field("sampled", census && `${seconds(census.ageMs + sinceReceived)} ago`),
    ...field("user", tab.user),
    ...field("url", tab.url),
    ...field("build", tab.build),
    ...field("browser", tab.browser),
    ...field("labels", sortedPairs(tab.labels)),
    ...field("loaded", `${clock(model, tab.loadedAt)}, load ${tab.loads}`),
    ...field("holders", tab.holders.map(({ name, viewing }) => (viewing ? `${name} (viewing)` : name)).join(", ")),
    ...field("commands", tab.commands.map(({ name }) => name).join(", ")),
    ...(snapshot.history ?? []).flatMap(({ at, name, outcome }) =>
      field("last run", `${clock(model, at)} ${name}: ${outcome}`),
    ),
    ...field("pending", tab.pendingCommands ? counted(tab.pendingCommands, "command") : null),
    ...field("id", tab.id),
  ]);
}
