import type { EndReason } from "@tabwatch/protocol";
import type { Erasure } from "./erasures.ts";
import type { Tab } from "./model.ts";
import type { JoinRequest } from "./requests.ts";
import type { Socket } from "./socket.ts";

/**
 * A decision that an input leaves to the reconciler. Tasks run in order and before all else, because what a page hears
 * first depends on them.
 */
export type Task =
  /** A socket has connected. `needsBeatMs`: its hello did not say when the next beat comes. */
  | { kind: "welcome"; tab: Tab; socket: Socket; throttled: boolean; needsBeatMs: boolean }
  /** A load has become the tab's current one. `forcedAs`: it was ended by force while it was away. */
  | { kind: "new-load"; tab: Tab; request: JoinRequest & { at?: number }; forcedAs: EndReason | undefined }
  /** The tab is to lead. `claim` is the number of the page's own claim, which is then answered. */
  | { kind: "lead"; tab: Tab; claim?: number }
  /** With no `room`, every room is searched. */
  | { kind: "erase"; erasure: Erasure; room: string | undefined };
