import { backoffMs } from "../backoff.ts";
import type { TokenSource } from "../types.ts";
import { attempt, warn } from "./guard.ts";

/** After this, a call that has not answered is no reason to hold back the next. */
const patienceMs = 5000;

export function roomOf(token: string) {
  const room = attempt(() => JSON.parse(atob((token.split(".")[1] ?? "").replace(/-/g, "+").replace(/_/g, "/"))).room);
  return typeof room === "string" ? room : undefined;
}

/** Calls the source until it gives a token, or the signal aborts. A slow call's answer still counts. */
export function fetchToken(source: Exclude<TokenSource, string>, signal: AbortSignal) {
  return new Promise<string>((resolve) => {
    let done = false;
    async function call(failures: number) {
      if (done || signal.aborted) return;
      let retried = false;
      const retry = () => {
        if (!retried) setTimeout(call, backoffMs(failures), failures + 1);
        retried = true;
      };
      setTimeout(retry, patienceMs);
      try {
        const token = await source();
        if (typeof token !== "string" || !roomOf(token)) throw new Error("it gave no token that names a room");
        done = true;
        resolve(token.trim());
      } catch (error) {
        if (failures === 0) warn("the token function failed, and will be called again:", error);
        retry();
      }
    }
    void call(0);
  });
}
