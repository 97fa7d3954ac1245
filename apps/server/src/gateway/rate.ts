import { messageBurst, messagesPerSecond } from "@tabwatch/protocol";

export type Allowance = { messages: number; countedAt: number };

export const fullAllowance = (now: number): Allowance => ({ messages: messageBurst, countedAt: now });

/** A token bucket. False once the sender is over its rate. */
export function spend(allowance: Allowance, cost: number, now: number) {
  const earned = ((now - allowance.countedAt) * messagesPerSecond) / 1000;
  allowance.messages = Math.min(allowance.messages + earned, messageBurst) - cost;
  allowance.countedAt = now;
  return allowance.messages >= 0;
}
