// What the page tells the server over HTTP. It lets the server tell a crash from other ends that have no goodbye.
import type { Identity, Signal } from "@tabwatch/protocol";
import { toJson } from "../base/builtins.ts";
import { attempt } from "../base/errors.ts";

type FetchLater = { fetchLater?(url: string, request: RequestInit): unknown };

export const sendBeacon = (roomUrl: string, signal: Signal) =>
  attempt(() => navigator.sendBeacon(`${roomUrl}/signals`, toJson(signal)));

/** Leaves a signal with the browser, which sends it if it outlives the page. Says whether the browser took it. */
export function deferDestroyed(url: string, identity: Identity, signal: AbortSignal) {
  const body = toJson({ t: "destroyed", ...identity } satisfies Signal);
  return !!attempt(() => (window as FetchLater).fetchLater?.(`${url}/signals`, { method: "POST", body, signal }));
}

/** How this document came. */
export const navigationType = () =>
  attempt(() => (performance.getEntriesByType("navigation")[0] as PerformanceNavigationTiming).type);
