export type { Batch } from "./batch.ts";
export { isWatchedOnly } from "./capacity.ts";
export { type Order, viewCommand } from "./commands/model.ts";
export { queueFull } from "./commands/orders.ts";
export { Erasure, type ErasureTarget, erasedCommand, type Tombstone, withoutTabs } from "./erasure.ts";
export { isRevoked } from "./grants.ts";
export type { LoadSignal, TabFrame } from "./inbox.ts";
export type { CrashCause } from "./load.ts";
export type {
  Denial,
  Grant,
  HashedIdentity,
  JoinRequest,
  Revocation,
} from "./model.ts";
export { policyOf } from "./policy.ts";
export { Presence, type Records } from "./presence.ts";
export { emptyRoom, isActive } from "./records.ts";
export type {
  AbsenceRecord,
  BroadcastRecord,
  CommandRecord,
  GrantRecord,
  LoadRecord,
  LoadRow,
  RoomRecord,
  TabRecord,
  VerdictRecord,
} from "./stored/records.ts";
export { TokenBucket } from "./util/token-bucket.ts";
export { iso } from "./view.ts";
export type { Effect, JournalEvent } from "./world.ts";
