import { useEffect, useRef, useState } from "preact/hooks";
import { useChunk } from "../base/use-chunk.ts";
import { AsTable, Table } from "../components/table.tsx";
import { formatTime } from "../components/text.tsx";
import type { draw, Plotted } from "./plot.ts";

// uPlot throws as it loads if this is no language tag, and a Linux with no locale gives "C" or "en-US@posix".
Object.defineProperty(navigator, "language", { value: new Intl.NumberFormat().resolvedOptions().locale });

/** A chart, with a sentence and a table that say the same. Keep `plotted` the same object until it changes. */
export function Chart({ plotted, summary }: { plotted: Plotted; summary: string }) {
  const { times, series, unit } = plotted;
  const chunk = useChunk(() => import("./plot.ts"));
  const box = useRef<HTMLDivElement>(null);
  const drawn = useRef<ReturnType<typeof draw>>(null);
  const [hovered, setHovered] = useState<number>();

  useEffect(() => {
    if (typeof chunk !== "object" || !box.current) return;
    drawn.current = chunk.draw(box.current, plotted, setHovered);
    return drawn.current.destroy;
  }, [chunk]);
  useEffect(() => drawn.current?.update(plotted), [plotted]);

  const amount = (value = 0) => `${value.toLocaleString()} ${unit ?? ""}`.trim();
  const hoveredAt = times[hovered ?? -1];
  return (
    <>
      <figure class="chart">
        <figcaption class="legend">
          {series.map(({ label, tone, shape, values }) => (
            <span key={label}>
              <i class={`swatch ${shape} mark-${tone}`} />
              {label} {hoveredAt && <strong>{amount(values[hovered ?? -1])}</strong>}
            </span>
          ))}
          <span class="caption">{hoveredAt ? formatTime(hoveredAt) : summary}</span>
        </figcaption>
        {chunk === "failed" ? (
          <p class="placeholder failed">The chart did not load. The table has its figures.</p>
        ) : (
          <div ref={box} class="plot" role="img" aria-label={summary} />
        )}
      </figure>
      <AsTable>
        {() => (
          <Table
            class="figures"
            rows={[...times.entries()].reverse()}
            keyOf={([, time]) => time}
            columns={[
              { title: "Time", cell: ([, time]) => formatTime(time) },
              ...series.map(({ label, values }) => ({
                title: label,
                class: "number",
                cell: ([index]: [number, number]) => amount(values[index]),
              })),
            ]}
          />
        )}
      </AsTable>
    </>
  );
}
