import { backoffMs, maxBackoffMs } from "@tabwatch/protocol/constants";

/** The SDK's delay before any retry. */
export const retryDelayMs = (failures: number, random?: () => number) =>
  backoffMs(failures, { firstMs: 500, longestMs: maxBackoffMs, jitter: 0.5 }, random);
