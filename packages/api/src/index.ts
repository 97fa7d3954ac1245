export type {
  BroadcastRequest,
  BroadcastView,
  CommandRequest,
  CommandView,
  EventKind,
  EventsPage,
  EventView,
  HandlerInfo,
  HolderView,
  HoldRequest,
  KeyView,
  Outcome,
  Policy,
  Role,
  RoomEnding,
  RoomsPage,
  RoomTabsPage,
  RoomView,
  SessionView,
  TabState,
  TabsPage,
  TabView,
  TokenRequest,
} from "@tabwatch/protocol";
export { type Client, type Credential, createClient, type KeyRequest, type KeysPage } from "./client.ts";
export type { RunOptions } from "./commands.ts";
export { ApiError, InterruptedError, isTransient, TabwatchError, UnreachableError } from "./errors.ts";
export type { FeedItem, FeedOptions } from "./feed.ts";
export type { Force, Hold, HoldOptions } from "./holds.ts";
export { pages } from "./paging.ts";
export type * from "./queries.ts";
export { type RetryOptions, retrying } from "./retry.ts";
export { signToken } from "./tokens.ts";
export type { Cancellable, ClientOptions } from "./transport.ts";
export { type Picture, type WatchOptions, watch } from "./watch.ts";
