// An erasure leaves only hashes of what it removed. They let the server recognise an old token, command id or room.
import type { ErasureTarget, Grant, Tombstone } from "@tabwatch/presence";
import { prefixCovers } from "@tabwatch/protocol";
import { hashSecret } from "../base/secrets.ts";
import type { tombstones } from "./schema.ts";

export type StoredTombstone = typeof tombstones.$inferSelect;

export const hashOf = ({ kind, room, id }: Tombstone) => hashSecret(`${kind} ${room} ${id}`);
export const roomHash = (room: string) => hashOf({ kind: "room", room, id: "" });
export const userHash = (user: string) => hashSecret(`user ${user}`);
const scopeOf = (prefix: string | null) => (prefix === null ? "" : hashSecret(`prefix ${prefix}`));

export const keyOf = (target: ErasureTarget) =>
  "room" in target
    ? { hash: roomHash(target.room), scope: "" }
    : { hash: userHash(target.user), scope: scopeOf(target.prefix) };

function scopeCovers(scope: string, room: string) {
  const prefixes = [null, ...Array.from({ length: room.length }, (_, index) => room.slice(0, index + 1))];
  return prefixes.some((prefix) => prefixCovers(prefix, room) && scopeOf(prefix) === scope);
}

/** Whether the token was issued before its user or its room was erased. */
export function predatesErasure(stored: StoredTombstone[], room: string, { user, issuedStamp }: Grant) {
  if (stored.length === 0) return false;
  const hashes = [roomHash(room), user !== null && userHash(user)];
  return stored.some(
    ({ hash, scope, stamp }) =>
      hashes.includes(hash) && (issuedStamp ?? 0) <= (stamp ?? -1) && scopeCovers(scope, room),
  );
}
