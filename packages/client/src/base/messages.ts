// What the page and its worker say to each other. The worker holds the socket.
import type { Arrival, Identity, PageStatus, ServerFrame } from "@tabwatch/protocol";
import type { Connection, OfflineReason } from "./types.ts";

export type Activity = { label: string; ms: number };

export type Start = {
  t: "start";
  /** The room's own part of the API. */
  url: string;
  token: string;
  identity: Identity;
  arrival: Arrival;
  status: PageStatus;
};

export type ToWorker =
  | Start
  | { t: "pong" }
  | { t: "status"; status: PageStatus }
  | { t: "activity"; oldest?: Activity; newest?: Activity }
  | { t: "token"; token: string }
  /**
   * A frame with a `key` is sent again on each new socket until it is `settled`. One without is sent at most once.
   * `onSocket` counts welcomes, and drops the frame unless that socket is still the open one.
   */
  | { t: "send"; text: string; key?: string; onSocket?: number }
  | { t: "settled"; key: string }
  | { t: "stop"; text: string };

export type FromWorker =
  | { t: "ping" }
  | { t: "frame"; frame: ServerFrame }
  | { t: "leader"; leader: boolean }
  | { t: "connection"; connection: Connection }
  /** Why there is no socket. It comes before `offline`. */
  | { t: "reason"; reason: OfflineReason }
  | { t: "need-token"; expired: boolean }
  | { t: "closed"; code: number; reason: string };
