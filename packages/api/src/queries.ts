import type { EventKind, TabState } from "@tabwatch/protocol";

export type PageQuery = { limit?: number; after?: string };
export type Scope = { prefix?: string; room?: string };
export type RoomFilter = { prefix?: string; search?: string; state?: TabState };
export type RoomsQuery = RoomFilter & PageQuery;
export type TabFilter = Scope & {
  user?: string;
  /** `name` or `name=value`. A tab must have all that are given. */
  label?: string | string[];
  state?: TabState;
  build?: string;
  search?: string;
};
export type TabsQuery = TabFilter & PageQuery;

export type EventFilter = Scope & { tab?: string; kind?: EventKind; state?: TabState };
/** `last` starts that many events from the end, in place of `after`. */
export type FeedQuery = EventFilter & { after?: string; last?: number };
/** `before` takes a `seq`. With `last`, it pages backwards. */
export type EventsQuery = FeedQuery & PageQuery & { before?: number };

export type TrendQuery = Scope & { hours?: number };
export type BuildsQuery = Scope & PageQuery;
export type CrashesQuery = BuildsQuery & {
  build?: string;
  browser?: string;
  /** Only loads that named no build, or whose browser is not known. */
  without?: "build" | "browser" | "both";
  certainty?: "confirmed" | "probable";
};
