export type { Batch } from "./stored/batch.ts";
export { isWatchedOnly } from "./tabs/capacity.ts";
export { type Order, viewCommand } from "./commands/view.ts";
export { queueFull } from "./commands/orders.ts";
export { Erasure, type ErasureTarget, erasedCommand, type Tombstone, withoutTabs } from "./erasure/erase.ts";
export { isRevoked } from "./tabs/tokens.ts";
export type { LoadSignal, TabFrame } from "./inbox.ts";
export type { CrashCause } from "./state/load.ts";
export type {
  Denial,
  Grant,
  HashedIdentity,
  JoinRequest,
  Revocation,
} from "./state/model.ts";
export { policyOf } from "./rooms/policy.ts";
export { Presence, type Records } from "./presence.ts";
export { emptyRoom, isActive } from "./state/create.ts";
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
export type { Effect, JournalEvent } from "./state/world.ts";
