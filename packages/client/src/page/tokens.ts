import { attempt } from "../base/errors.ts";
import type { TokenSource } from "../base/types.ts";
import { retryUntilDone } from "./retry.ts";

type Claims = { room?: unknown; sub?: string; exp?: number };

function fromBase64Url(text: string) {
  const bytes = [...atob(text.replace(/-/g, "+").replace(/_/g, "/"))].map((byte) => byte.charCodeAt(0));
  return new TextDecoder().decode(new Uint8Array(bytes));
}

/** What a token says of itself. Only the server can tell whether it is true. */
export const claimsOf = (token: string): Claims =>
  attempt(() => JSON.parse(fromBase64Url(token.split(".")[1] ?? ""))) ?? {};

export function roomOf(token: string) {
  const { room } = claimsOf(token);
  return typeof room === "string" ? room : undefined;
}

export function fetchToken(source: Exclude<TokenSource, string>, signal: AbortSignal) {
  async function get() {
    const token = await source();
    if (!roomOf(token)) throw new Error("it gave no token that names a room");
    return token.trim();
  }
  return retryUntilDone("the token function", get, signal);
}
