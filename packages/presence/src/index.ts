export type { AbsenceRecord } from "./absences.ts";
export type { Batch } from "./batch.ts";
export { isWatchedOnly } from "./capacity.ts";
export { type BroadcastRecord, type CommandRecord, type Order, viewCommand } from "./commands/model.ts";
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
  LoadRow,
  Revocation,
  RoomRecord,
  TabRecord,
} from "./model.ts";
export { policyOf } from "./policy.ts";
export { Presence, type Records } from "./presence.ts";
export { emptyRoom, isActive } from "./records.ts";
export { iso } from "./view.ts";
export type { Effect, JournalEvent } from "./world.ts";
