import { TokenBucket } from "@tabwatch/presence";
import { lookUpBurst, lookUpsPerSecond, messageBurst, messagesPerSecond } from "@tabwatch/protocol";
import { overLimitError } from "../base/api-error.ts";
import type { Clock } from "../base/clock.ts";

/** The frames that one socket may send. */
export const messageAllowance = () => new TokenBucket(messageBurst, 1000 / messagesPerSecond);

/** For database reads that anyone can ask for. The function says whether one more may be made. */
export function lookUpRate(clock: Clock) {
  const allowance = new TokenBucket(lookUpBurst, 1000 / lookUpsPerSecond);
  return () => allowance.take(1, clock.now());
}

export const tooManyLookUps = () => overLimitError("lookUpsPerSecond", lookUpsPerSecond);
export const tooManyMessages = () => overLimitError("messagesPerSecond", messagesPerSecond);
