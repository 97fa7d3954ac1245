// How a standby and the writer talk about a socket that the standby forwards.
import { closeRestarting, pongMs } from "@tabwatch/protocol";

/** A request that carries it is never forwarded again. */
export const forwardedHeader = "x-tabwatch-forwarded";

/** The standby's socket answers pings by itself. Only a pong with this payload is the browser's. */
export const browsersPong = "browser";

/** How long the standby's own pong may take: less than the core waits before it blames the tab. */
export const standbyPongMs = 0.9 * pongMs;

/** A client may not send 1006, so the browser's own code travels in the reason of this one. */
const closeRelayed = 4100;

export const wrapClose = (code: number, reason: string) =>
  [closeRelayed, `${code} ${reason.replace(/[^ -~]/g, "").slice(0, 100)}`] as const;

/** Any other end of a forwarded socket is the standby's doing, and says nothing about the page. */
export function unwrapClose(code: number, reason: string): [code: number, reason: string] {
  const [, inner, innerReason = ""] = (code === closeRelayed && /^(\d{4}) (.*)$/.exec(reason)) || [];
  return inner ? [Number(inner), innerReason] : [closeRestarting, ""];
}
