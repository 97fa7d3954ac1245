// Chromium drops a hung page alike when it is closed and when it runs out of memory. These signs tell them apart.
import type { Arrival } from "@tabwatch/protocol";
import type { Load } from "../state/load.ts";

const nearLimit = 0.9;
/** The stated limit includes V8's young generation, which holds nothing for long. Small devices have less of it. */
const youngBytes = 96 * 2 ** 20;
const usable = (limitBytes: number) => Math.max(limitBytes - youngBytes, 0.7 * limitBytes);

/** By its last sample or, for a heap that is past half and rising, by what the next would have said. */
export function heapWasFull({ census }: Load, stamp: number) {
  const [last, earlier] = [census.at(-1), census.at(-2)];
  if (!last?.heapBytes || !last.heapLimitBytes) return false;
  const most = usable(last.heapLimitBytes);
  // The figure includes ArrayBuffers, which the limit does not bound.
  if (last.heapBytes > 1.05 * last.heapLimitBytes || last.heapBytes < most / 2) return false;
  const rise = Math.max(last.heapBytes - (earlier?.heapBytes ?? Infinity), 0);
  const stepMs = Math.max(last.stamp - (earlier?.stamp ?? 0), 1);
  return last.heapBytes + rise * Math.min((stamp - last.stamp) / stepMs, 1) >= nearLimit * most;
}

/**
 * Only a browser tab that outlived its page can be reloaded. One that is reopened or duplicated, or that comes back
 * from elsewhere, navigates in another way, and a reload that began before the drop may be what ended the page.
 */
export const reloadedAfter = (droppedAt: number, { reloadMs, discarded }: Arrival, arrivedAt: number) =>
  reloadMs !== undefined && !discarded && arrivedAt - reloadMs > droppedAt;
