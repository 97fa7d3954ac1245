// Confines a request to the rooms that its key's prefix covers.
import { prefixCovers } from "@tabwatch/protocol";
import type { Principal } from "../auth/keys.ts";
import { ApiError } from "../base/api-error.ts";

export function requireCovered({ prefix }: Principal, room: string) {
  if (!prefixCovers(prefix, room)) throw new ApiError(403, "forbidden", `The key is for rooms under ${prefix} only.`);
}

/** For what is about all rooms, or about the servers. */
export function requireUnconfined({ prefix }: Principal) {
  if (prefix !== null) throw new ApiError(403, "forbidden", "This needs a key with no prefix.");
}

/** The query, confined to the key's rooms. A room outside them is refused, since an empty answer would be wrong. */
export function scoped<Query extends { room?: string; prefix?: string }>(call: { principal: Principal; query: Query }) {
  if (call.query.room) requireCovered(call.principal, call.query.room);
  const { prefix } = call.query;
  // A prefix that is wider than the key's is narrowed to it.
  if (prefix && !prefixCovers(prefix, call.principal.prefix ?? prefix)) requireCovered(call.principal, prefix);
  return { ...call.query, within: call.principal.prefix };
}
