export const tabStates = [
  "ended",
  "closed",
  "crashed",
  "vanished",
  "leaving",
  "suspended",
  "unreachable",
  "unresponsive",
  "loading",
  "reloading",
  "hung",
  "busy",
  "present",
] as const;
export type TabState = (typeof tabStates)[number];

/** What a tab with `peers` in its token is told of another tab in its room. */
export type Peer = {
  readonly id: string;
  readonly state: TabState;
  readonly leader: boolean;
  readonly user: string | null;
  readonly labels: Readonly<Record<string, string>>;
};

/** The states in which a tab is always gone. */
export const finalStates: readonly TabState[] = ["ended", "closed", "crashed", "vanished"];

/** The states that say that all is well with a page. */
export const liveStates: readonly TabState[] = ["present", "busy", "loading", "reloading"];

/** The states in which a page is ready and does its work. */
export const isHealthy = (state: TabState) => state === "present" || state === "busy";
