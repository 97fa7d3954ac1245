// The chunk that holds uPlot.
import uPlot from "uplot";
import { formatDay, formatMinute, formatSecond } from "../components/text.tsx";

export type Series = {
  label: string;
  /** A colour of the theme. */
  tone: "warn" | "bad" | "accent";
  /** Series differ by shape as well as by colour. A `hollow` bar stands on the `solid` one of its time. */
  shape: "solid" | "hollow" | "line" | "area";
  values: number[];
};
/** `times` are in milliseconds, and rise. */
export type Plotted = { times: number[]; series: Series[]; unit?: string };

const height = 190;
const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((scale) => [scale, 2 * scale, 5 * scale]);

function dataOf({ times, series }: Plotted): uPlot.AlignedData {
  const base = series.find(({ shape }) => shape === "solid")?.values ?? [];
  const stacked = ({ shape, values }: Series) =>
    shape === "hollow" ? values.map((value, index) => value && value + (base[index] ?? 0)) : values;
  return [times, ...series.map((one) => stacked(one).map((value) => (isBar(one) && !value ? null : value)))];
}

const isBar = ({ shape }: Series) => shape === "solid" || shape === "hollow";

function tickLabels(_plot: uPlot, ticks: number[], _axis: number, _space: number, stepMs: number) {
  if (stepMs < 60_000) return ticks.map((tick) => formatSecond(tick));
  return ticks.map((tick) => (new Date(tick).setHours(0, 0, 0, 0) === tick ? formatDay(tick) : formatMinute(tick)));
}

/** Draws into `box`, and follows its width and the theme. */
export function draw(box: HTMLElement, first: Plotted, onHover: (index: number | undefined) => void) {
  const colour = (name: string) => () => getComputedStyle(box).getPropertyValue(`--${name}`).trim();
  const tinted = (name: string) => () => `${colour(name)()}26`;
  const axis = { stroke: colour("muted"), font: `11px ${getComputedStyle(box).fontFamily}`, ticks: { show: false } };
  const bars = first.series.some(isBar);

  const styleOf = ({ tone, shape }: Series): uPlot.Series => {
    const stroke = colour(`${tone}-mark`);
    if (shape === "line") return { stroke, width: 1.5, points: { show: false } };
    if (shape === "area") return { stroke, width: 2, fill: tinted(`${tone}-mark`), points: { size: 5, fill: stroke } };
    const fill = shape === "solid" ? stroke : tinted(`${tone}-mark`);
    return { stroke, fill, width: 1, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.6, 28] }) };
  };
  const timeRange = ({ data: [times] }: uPlot, from: number, to: number): uPlot.Range.MinMax => {
    const margin = bars ? (to - from) / Math.max(1, times.length - 1) / 2 : from === to ? 5000 : 0;
    return [from - margin, to + margin];
  };

  const plot = new uPlot(
    {
      width: box.clientWidth,
      height,
      ms: 1,
      padding: [10, bars ? 8 : 28, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: { x: { range: timeRange }, y: { range: (_plot, _min, max) => [0, Math.max(4, (max ?? 0) * 1.12)] } },
      axes: [
        { ...axis, grid: { show: false }, size: 28, space: 80, values: tickLabels },
        {
          ...axis,
          grid: { stroke: colour("line"), width: 1 },
          size: first.unit ? 66 : 38,
          gap: 6,
          incrs: wholeSteps,
          values: (_plot, ticks) => ticks.map((tick) => `${tick.toLocaleString()} ${first.unit ?? ""}`.trim()),
        },
      ],
      series: [{}, ...first.series.map(styleOf)],
      hooks: { setCursor: [({ cursor }) => onHover(cursor.idx ?? undefined)] },
    },
    dataOf(first),
    box,
  );

  const sizes = new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height }));
  sizes.observe(box);
  const scheme = matchMedia("(prefers-color-scheme: dark)");
  const repaint = () => plot.redraw(false);
  scheme.addEventListener("change", repaint);
  return {
    update: (plotted: Plotted) => plot.setData(dataOf(plotted)),
    destroy() {
      sizes.disconnect();
      scheme.removeEventListener("change", repaint);
      plot.destroy();
    },
  };
}
