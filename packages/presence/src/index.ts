export { type BroadcastRecord, type CommandRecord, type Order, viewCommand } from "./commands/model.ts";
export { isRevoked } from "./grants.ts";
export type { LoadSignal, TabFrame } from "./inbox.ts";
export type { CrashCause } from "./load.ts";
export type { Denial, Grant, LoadRow, Newcomer, Revocation, RoomRecord, Speaker, TabRecord } from "./model.ts";
export { type Batch, Presence, type Records } from "./presence.ts";
export { iso, policyOf } from "./view.ts";
export type { Effect, JournalEvent } from "./world.ts";
