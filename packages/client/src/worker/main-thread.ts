import type { Pulse } from "@tabwatch/protocol";
import { overdueMs } from "@tabwatch/protocol/constants";
import type { Clock } from "../base/builtins.ts";
import type { Activity } from "../base/messages.ts";

type Running = { label: string; at: number };

/** Measures how long the main thread leaves a ping unanswered, and remembers what it said it was doing. */
export function watchMainThread({ now, later }: Clock, sendPing: () => void, onOverdue: () => void) {
  let pingedAt: number | null = null;
  let cancel: (() => void) | undefined;
  let oldest: Running | undefined;
  let newest: Running | undefined;
  let lastLabel: string | undefined;
  const running = (activity?: Activity) => activity && { label: activity.label, at: now() - activity.ms };

  return {
    ping() {
      if (pingedAt !== null) return;
      pingedAt = now();
      cancel = later(overdueMs + 5, onOverdue);
      sendPing();
    },
    pong() {
      pingedAt = null;
      cancel?.();
    },
    /** A ping left unanswered across a sleep, a freeze or a print dialog is no hang. */
    resetLag() {
      if (pingedAt !== null) pingedAt = now();
    },
    lagMs: () => (pingedAt === null ? 0 : Math.round(now() - pingedAt)),
    declare(activities: { oldest?: Activity; newest?: Activity }) {
      oldest = running(activities.oldest);
      newest = running(activities.newest);
      lastLabel = newest?.label ?? lastLabel;
    },
    /** The oldest activity makes a page busy. The newest is the likeliest to be blocking it. */
    activity(blocked: boolean): Pulse["activity"] {
      const named = blocked ? newest : oldest;
      if (named && oldest) return { label: named.label, ms: Math.round(now() - oldest.at) };
      return blocked && lastLabel !== undefined ? { label: lastLabel } : undefined;
    },
  };
}
