import type { EventKind, TabState } from "@tabwatch/protocol";

export type PageQuery = { limit?: number; after?: string };
export type RoomsQuery = PageQuery & { prefix?: string };
export type TabsQuery = RoomsQuery & { user?: string; label?: string; state?: TabState; build?: string };

export type EventFilter = { prefix?: string; room?: string; tab?: string; kind?: EventKind };
/** `last` starts that many events from the end, in place of `after`. */
export type FeedQuery = EventFilter & { after?: string; last?: number };
export type EventsQuery = FeedQuery & PageQuery;
