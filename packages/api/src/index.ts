export type {
  BroadcastRequest,
  BroadcastView,
  BuildCounts,
  BuildsPage,
  BuildView,
  CensusView,
  CommandRequest,
  CommandView,
  CrashesPage,
  CrashView,
  CreatedWebhook,
  Erased,
  EventKind,
  EventsPage,
  EventView,
  HandlerInfo,
  HolderView,
  HoldRequest,
  KeyView,
  Outcome,
  Overview,
  Policy,
  Role,
  RoomEnding,
  RoomsPage,
  RoomTabsPage,
  RoomView,
  ServersView,
  SessionView,
  StateCounts,
  TabCounts,
  TabState,
  TabsPage,
  TabView,
  TokenRequest,
  TrendView,
  WebhookRequest,
  WebhooksPage,
  WebhookView,
} from "@tabwatch/protocol";
export { type Client, type Credential, createClient, type KeyRequest, type KeysPage } from "./client.ts";
export type { RunOptions } from "./commands.ts";
export {
  ApiError,
  CursorExpiredError,
  didNothing,
  InterruptedError,
  isTransient,
  TabwatchError,
  UnreachableError,
} from "./errors.ts";
export type { FeedItem, FeedOptions } from "./feed.ts";
export type { Force, Hold, HoldOptions } from "./holds.ts";
export { newId } from "./ids.ts";
export { pages } from "./paging.ts";
export type * from "./queries.ts";
export { type RetryOptions, retrying } from "./retry.ts";
export { signToken } from "./tokens.ts";
export type { Cancellable, ClientOptions } from "./transport.ts";
export { type Picture, type WatchOptions, watch } from "./watch.ts";
