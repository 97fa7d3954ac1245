import type { TokenSource } from "../types.ts";
import { attempt } from "./guard.ts";
import { persist } from "./persist.ts";

export function roomOf(token: string) {
  const room = attempt(() => JSON.parse(atob((token.split(".")[1] ?? "").replace(/-/g, "+").replace(/_/g, "/"))).room);
  return typeof room === "string" ? room : undefined;
}

export function fetchToken(source: Exclude<TokenSource, string>, signal: AbortSignal) {
  async function get() {
    const token = await source();
    if (!roomOf(token)) throw new Error("it gave no token that names a room");
    return token.trim();
  }
  return persist("the token function", get, signal);
}
