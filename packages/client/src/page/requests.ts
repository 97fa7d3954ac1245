import { maxQueuedEmits } from "@tabwatch/protocol/constants";
import { failure, withinLimit } from "../base/errors.ts";
import type { ToWorker } from "../base/messages.ts";

export type Request = { t: "emit" | "claim"; name?: string; data?: unknown };
type Pending = { t: Request["t"]; text: string; settle(outcome: unknown): void };

/** Frames that the page is waiting for an answer to. They are numbered, so that one sent again counts once. */
export function createRequests(post: (message: ToWorker) => void) {
  const pending = new Map<number, Pending>();
  let count = 0;

  function answer(n: number, outcome: unknown) {
    pending.get(n)?.settle(outcome);
    pending.delete(n);
    post({ t: "settled", key: `${n}` });
  }

  return {
    /** An outcome that is an Error rejects. */
    ask: <Answer>(frame: Request) =>
      new Promise<Answer>((resolve, reject) => {
        if (pending.size >= maxQueuedEmits)
          throw failure("queue-full", `over the limit maxQueuedEmits (${maxQueuedEmits})`);
        const n = ++count;
        const text = withinLimit({ ...frame, n });
        pending.set(n, {
          t: frame.t,
          text,
          settle: (outcome) => (outcome instanceof Error ? reject(outcome) : resolve(outcome as Answer)),
        });
        post({ t: "send", text, key: `${n}` });
      }),
    answer,
    latest: () => count,
    /** A claim that arrived long after it was made would take the lead from under another user. */
    dropClaims(upTo = count) {
      for (const [n, { t }] of pending) if (t === "claim" && n <= upTo) answer(n, false);
    },
    resend() {
      for (const [n, { text }] of pending) post({ t: "send", text, key: `${n}` });
    },
    abandon(error: Error) {
      for (const { settle } of pending.values()) settle(error);
      pending.clear();
    },
  };
}
