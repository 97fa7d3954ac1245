// What a caller asks of a tab, and how that turns out.
import type { CommandCaller, CommandError, Outcome } from "@tabwatch/protocol";

/** What a caller asks for. */
export type Order = {
  name: string;
  /** Dropped once the command is settled. */
  argsJson?: string | undefined;
  timeoutMs: number;
  wait: boolean;
  tab?: string | undefined;
  term?: number | undefined;
  user?: string | undefined;
  load?: string | undefined;
  caller: CommandCaller;
  /** A hash of the request, which tells the same one sent again from another under its id. */
  fingerprint: string;
};

export type Settlement = {
  outcome: Exclude<Outcome, "pending">;
  because: string;
  reason?: string;
  value?: unknown;
  blob?: { type: string; size: number };
  error?: CommandError;
};

/** The commands that one broadcast has opened. */
export type BroadcastReceipt = {
  key: string;
  fingerprint: string;
  stamp: number;
  commands: { room: string; id: string }[];
};

export type Broadcast = { receipt: BroadcastReceipt; storedAt: number };
