import type { BuildCounts, BuildView } from "@tabwatch/api";
import { Icon } from "../components/icons.tsx";
import { counted, percent, UntrustedText } from "../components/text.tsx";
import { Empty } from "../live/frame.tsx";

const measures: Record<string, (counts: BuildCounts) => number> = {
  Hung: ({ hungLoads }) => hungLoads,
  "Crashed, confirmed": ({ crashedConfirmed }) => crashedConfirmed,
  "Crashed, probable": ({ crashedProbable }) => crashedProbable,
};

export const NoBuilds = () => (
  <Empty>
    No tab has named its build. To compare releases, pass it on connecting:
    <code>{'connect({ token, build: "1.4.2" })'}</code>
  </Empty>
);

function Change({ now, before }: { now: number; before: number }) {
  if (now === before) return <span class="badge quiet">same</span>;
  return (
    <span class={`badge ${now > before ? "bad" : "good"}`}>
      <Icon name={now > before ? "up" : "down"} />
      {now > before ? "higher" : "lower"}
    </span>
  );
}

/** The newest build beside the one before it. The loads are shown, since a share of few says little. */
export function LatestBuild({ builds }: { builds: BuildView[] }) {
  const pair = builds.filter(({ build }) => build !== null).slice(0, 2);
  const [latest, previous] = pair;
  if (!latest) return <NoBuilds />;
  return (
    <table class="table figures comparison">
      <thead>
        <tr>
          <th scope="col">Share of loads</th>
          {pair.toReversed().map(({ build, loads }) => (
            <th scope="col" class="number" key={build}>
              <UntrustedText class="build" text={build} />
              <div>{counted(loads, "load")}</div>
            </th>
          ))}
          {previous && <td />}
        </tr>
      </thead>
      <tbody>
        {Object.entries(measures).map(([name, count]) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            {previous && <td class="number muted">{percent(count(previous), previous.loads)}</td>}
            <td class="number">
              <strong>{percent(count(latest), latest.loads)}</strong>
            </td>
            {previous && (
              <td class="number">
                <Change now={count(latest) / latest.loads} before={count(previous) / previous.loads} />
              </td>
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
