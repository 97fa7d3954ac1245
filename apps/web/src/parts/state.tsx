import type { RoomView, TabState } from "@tabwatch/api";
import { Icon, type IconName } from "./icons.tsx";

type Look = { tone: "good" | "info" | "warn" | "bad" | "quiet"; icon: IconName };

const looks: Record<TabState, Look> = {
  present: { tone: "good", icon: "check" },
  busy: { tone: "info", icon: "clock" },
  loading: { tone: "info", icon: "dots" },
  reloading: { tone: "info", icon: "turning" },
  hung: { tone: "warn", icon: "warning" },
  unresponsive: { tone: "warn", icon: "barred" },
  unreachable: { tone: "warn", icon: "unplugged" },
  suspended: { tone: "quiet", icon: "pause" },
  leaving: { tone: "quiet", icon: "exit" },
  crashed: { tone: "bad", icon: "cross" },
  vanished: { tone: "bad", icon: "question" },
  closed: { tone: "quiet", icon: "minus" },
  ended: { tone: "quiet", icon: "stop" },
};

/** A newer server may know a state that this page does not. */
const lookOf = (state: TabState): Look => looks[state] ?? { tone: "quiet", icon: "question" };

export function StateBadge({ state, count }: { state: TabState; count?: number }) {
  const { tone, icon } = lookOf(state);
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {count === undefined ? state : `${count.toLocaleString()} ${state}`}
    </span>
  );
}

export const LeaderBadge = () => (
  <span class="badge leader">
    <Icon name="crown" />
    leader
  </span>
);

export const liveTabCount = ({ counts }: RoomView) => Object.values(counts).reduce((sum, count) => sum + count, 0);

export function Counts({ counts }: Pick<RoomView, "counts">) {
  const states = [...new Set([...Object.keys(looks), ...Object.keys(counts)])] as TabState[];
  const badges = states.flatMap((state) =>
    counts[state] ? <StateBadge key={state} state={state} count={counts[state]} /> : [],
  );
  return <span class="badges">{badges.length > 0 ? badges : <span class="muted">No live tabs</span>}</span>;
}
