import { lookUpBurst, lookUpsPerSecond, messageBurst, messagesPerSecond } from "@tabwatch/protocol";
import { overLimit } from "../base/api-error.ts";
import type { Clock } from "../base/clock.ts";

export type Allowance = { messages: number; countedAt: number };

/** A token bucket. False once the sender is over its rate. */
export function spend(allowance: Allowance, cost: number, now: number, rate = messagesPerSecond, burst = messageBurst) {
  const earned = ((now - allowance.countedAt) * rate) / 1000;
  allowance.messages = Math.min(allowance.messages + earned, burst);
  allowance.countedAt = now;
  if (allowance.messages < cost) return false;
  allowance.messages -= cost;
  return true;
}

/** For database reads that anyone can ask for. The function says whether one more may be made. */
export function lookUpRate(clock: Clock) {
  const allowance = { messages: lookUpBurst, countedAt: 0 };
  return () => spend(allowance, 1, clock.now(), lookUpsPerSecond, lookUpBurst);
}

export const tooManyLookUps = () => overLimit("lookUpsPerSecond", lookUpsPerSecond);
export const tooManyMessages = () => overLimit("messagesPerSecond", messagesPerSecond);
