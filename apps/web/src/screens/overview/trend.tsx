import type { TrendView } from "@tabwatch/api";
import { useMemo } from "preact/hooks";
import { Chart } from "../../charts/chart.tsx";
import type { Plotted } from "../../charts/plot.ts";
import { counted, sum } from "../../components/text.tsx";

export const totalsOf = ({ hours }: TrendView) => ({
  hangs: sum(hours.map(({ hangs }) => hangs)),
  confirmed: sum(hours.map(({ crashedConfirmed }) => crashedConfirmed)),
  probable: sum(hours.map(({ crashedProbable }) => crashedProbable)),
});

export function TrendChart({ trend }: { trend: TrendView }) {
  const { hours } = trend;
  const plotted = useMemo<Plotted>(
    () => ({
      times: hours.map(({ hour }) => Date.parse(hour)),
      series: [
        { label: "Probable crashes", tone: "bad", shape: "hollow", values: hours.map((hour) => hour.crashedProbable) },
        { label: "Confirmed crashes", tone: "bad", shape: "solid", values: hours.map((hour) => hour.crashedConfirmed) },
        { label: "Hangs", tone: "warn", shape: "line", values: hours.map((hour) => hour.hangs) },
      ],
    }),
    [hours],
  );
  const { hangs, confirmed, probable } = totalsOf(trend);
  const crashes = counted(confirmed + probable, "crash", "crashes");
  return <Chart plotted={plotted} summary={`${counted(hangs, "hang")} and ${crashes}, by the hour`} />;
}
