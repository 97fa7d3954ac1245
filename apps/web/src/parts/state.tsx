import type { StateCounts, TabState } from "@tabwatch/api";
import { statesWorstFirst, stateTones } from "@tabwatch/model";
import { Link } from "../router.tsx";
import { Icon, type IconName } from "./icons.tsx";

const icons: Record<TabState, IconName> = {
  present: "check",
  busy: "clock",
  loading: "dots",
  reloading: "turning",
  hung: "warning",
  unresponsive: "barred",
  unreachable: "unplugged",
  suspended: "pause",
  leaving: "exit",
  crashed: "cross",
  vanished: "question",
  closed: "minus",
  ended: "stop",
};

// A newer server may know a state that this page does not.
export const toneOf = (state: TabState) => stateTones[state] ?? "quiet";
export const StateIcon = ({ state }: { state: TabState }) => <Icon name={icons[state] ?? "question"} />;

export const StateBadge = ({ state, count }: { state: TabState; count?: number }) => (
  <span class={`badge ${toneOf(state)}`}>
    <StateIcon state={state} />
    {count === undefined ? state : `${count.toLocaleString()} ${state}`}
  </span>
);

export const LeaderBadge = () => (
  <span class="badge leader">
    <Icon name="crown" />
    leader
  </span>
);

export const statesIn = (counts: StateCounts) =>
  [...new Set([...statesWorstFirst, ...(Object.keys(counts) as TabState[])])].filter((state) => counts[state]);

export function Counts({ counts, hrefOf }: { counts: StateCounts; hrefOf?: (state: TabState) => string }) {
  const badges = statesIn(counts).map((state) => {
    const badge = <StateBadge key={state} state={state} count={counts[state]} />;
    return hrefOf ? (
      <Link key={state} href={hrefOf(state)}>
        {badge}
      </Link>
    ) : (
      badge
    );
  });
  return <span class="badges">{badges.length > 0 ? badges : <span class="muted">No open tabs</span>}</span>;
}
