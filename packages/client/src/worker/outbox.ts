import { keptSamples, messageBurst, messageCost, messagesPerSecond } from "@tabwatch/protocol/constants";
import type { Clock } from "../base/builtins.ts";

/** Left unspent, for beats and for frames that reach the server bunched together. */
const reserve = messageBurst / 5;

/** Sends the page's frames in order, within the server's rate limit. */
export function createOutbox({ now }: Clock) {
  const unsettled = new Map<string, string>();
  /** Frames that are sent once and came while there was no socket, such as the errors of a boot. */
  let held: string[] = [];
  let queue: string[] = [];
  let allowance = messageBurst;
  let countedAt = now();

  return {
    add(text: string, key: string | undefined, connected: boolean) {
      if (key) unsettled.set(key, text);
      if (connected) queue.push(text);
      else if (!key) held = [...held, text].slice(-keptSamples);
    },
    settle: (key: string) => unsettled.delete(key),
    /** A new socket has a new allowance, and has seen nothing. */
    restart() {
      queue = [...held.splice(0), ...unsettled.values()];
      allowance = messageBurst;
    },
    spend(messages: number) {
      allowance -= messages;
    },
    flush(send: (text: string) => void) {
      allowance = Math.min(messageBurst, allowance + ((now() - countedAt) * messagesPerSecond) / 1000);
      countedAt = now();
      while (queue[0] && allowance - messageCost(queue[0]) >= reserve) send(queue.shift() as string);
    },
  };
}
