import type {
  Arrival,
  EndReason,
  Hello,
  HolderView,
  Identity,
  PageStatus,
  Policy,
  Refusal,
  TabState,
} from "@tabwatch/protocol";
import type { Command } from "../commands/view.ts";
import type { Skipped } from "../tabs/emits.ts";
import type { MinHeap, Slot } from "../util/heap.ts";
import type { Load, TokenEnd } from "./load.ts";
import type { Path } from "../verdicts/proxies.ts";
import type { Audience } from "../rooms/peers.ts";
import type { TabRecord } from "../stored/records.ts";
import type { Wait } from "../tabs/waits.ts";
import type { Timer } from "../util/timers.ts";

export type { TabRecord };

/** What a verified token allows. */
export type Grant = {
  user: string | null;
  can: string[];
  tokenId: string | null;
  issuedStamp: number | null;
  expiresStamp: number | null;
  /** The server has ended it, so only a hello with another brings the tab back. */
  ended?: TokenEnd;
};

export type Finding = { state: TabState; cause: string | null; gone: boolean };
export type Verdict = Finding & { because: string; sinceStamp: number };

/** A load's line in the history that crash lists and build health are drawn from. */
export type LoadRow = {
  room: string;
  tab: string;
  load: string;
  stamp: number;
  build: string | null;
  browser: string | null;
  url: string | null;
  nonce: string | null;
  hung: boolean;
  neverReady: boolean;
  /** How it ended, once it has. */
  fate: { state: TabState; cause: string | null; stamp: number; census: unknown[] } | null;
};

export type PastLoad = {
  id: string;
  /** It is known to have left, so whatever it still says is late. */
  over: boolean;
  emitted: number;
  skipped?: Skipped;
  /** Null for a load that the server knows only from its successor. */
  row: LoadRow | null;
  /** It was ended by force and never heard that, so it ends if it returns. */
  forcedAs?: EndReason;
};

/** The part of a tab that is stored. */
type TabFields = {
  room: string;
  id: string;
  secretHash: string;
  createdStamp: number;
  focusedStamp: number | null;
  grant: Grant;
  loads: number;
  load: Load;
  past: readonly PastLoad[];
  verdict: Verdict;
  /** Whether it has ever had a holder, and a viewer. */
  used: { held: boolean; viewed: boolean };
  /** A close that can still be restored. */
  closing: { force: boolean } | null;
  /** This load has been told to end. */
  ending: { reason: EndReason; force: boolean; load: string } | null;
};

/** The times and the offer behind a tab's end. */
export type Tenancy = {
  /** When it arrived or came back. `Infinity` while it is gone. */
  since: number;
  /** `Infinity` while it lasts. */
  heldUntil: number;
  viewedUntil: number;
  closingAt: number;
  /** Its room is being ended, which is dropped if the page has not taken it up by then. */
  demandUntil: number | null;
  offer: { n: number; reason: EndReason; socket: number; at: number } | null;
  offers: number;
  endingAt: number;
  /** The socket on which it was told to end. */
  toldOn: number | null;
  /** Why it was last kept. */
  kept: { reason: EndReason; why: string; answered: boolean; at: number } | null;
};

export type Socket = {
  id: number;
  /** The `beatMs` of its welcome, or 0 before that. */
  beatMs: number;
  openedAt: number;
  toldAt: number;
  /** The page has said which commands it has started, so it can be offered more. */
  synced: boolean;
  path: Path;
  /** When the ping that is still unanswered was sent. */
  pingedAt: number | null;
  /** The first and last of the browser's pongs since the last beat. */
  pongs: { firstAt: number; lastAt: number } | null;
  /** When a crash report came while it was open. */
  reportedAt?: number;
};

/** Who is speaking: an identity whose secret the shell has hashed. */
export type HashedIdentity = Omit<Identity, "secret"> & { room: string; secretHash: string };

/** A load that has shown up, by signal or with a hello. */
export type JoinRequest = HashedIdentity & {
  arrival: Arrival;
  status: PageStatus;
  /** What it has said by beacon while it waited for an id. */
  laterStatus?: PageStatus;
  browser: string | null;
  grant: Grant | null;
  greeting: Greeting | null;
};

export type Greeting = {
  socket: number;
  hello: Omit<Hello, "token" | "secret">;
  grant: Grant;
  /** As the socket's handshake named it. */
  browser: string | null;
  /** The id that it gets if it cannot have the one that it asks for. The same each time it asks. */
  spareId: string;
};

/** A load that wants a tab's id while the tab's current load may still be alive. */
export type Contender = JoinRequest & { at: number };

export type Tab = TabFields & {
  home: Room;
  socket: Socket | null;
  tenancy: Tenancy;
  contenders: readonly Contender[];
  /** Its unsettled commands, in the order they were accepted. */
  commands: Set<Command>;
  /** The last few loads that asked for this tab's id and got their own. */
  copies: readonly { load: string; id: string }[];
  /** When it last stopped being fit to lead. */
  troubledAt: number;
  /** A result overtakes the beat that ends a hang, so until then a hang is not held against it. */
  recoversBy: number;
  /** When the server came back from the first absence since which nothing may have been heard of it. */
  unheardAt: number | null;
  storedWait: Wait;
  /** When its verdict last changed. */
  changedAt: number;
  /** When it was last handed to the journal, or recalled. */
  storedAt: number;
  /** Of the list of handlers that the database has. */
  storedHandlersHash: string | null;
  /** Where a gap counts from: its last beat before its verdict, or the takeover if no beat has come since. */
  silentStamp: number | null;
  /** The load's row as last written, or null before that. */
  row: LoadRow | null;
  /** The watched-only token that it is counted against. */
  seat: string | null;
  /** A watched-only tab that has written too much is not written before this. */
  restsUntil: number;
  /** It has changed while it rested. */
  unwritten: boolean;
  timer: Timer;
  /** When it must next be looked at even if it goes on beating. */
  dueAt: number;
  candidacy: Slot<() => Tab>;
};

export type RoomRecord = {
  name: string;
  leader: string | null;
  term: number;
  policy: Partial<Policy>;
  holders: Holder[];
  /** How many holds it has given out. */
  leases: number;
  missingStamp: number | null;
  /** `renewedAt` by lease, and `shortAt`, in wall time. Release 0.1.0 leaves them out. */
  times?: { renewedAt: Record<number, number>; shortAt: number | null };
};

export type Holder = HolderView & { lease: number };

export type Room = Omit<RoomRecord, "times"> & {
  /** One that only a refused command has named has no record, and is not listed. */
  used: boolean;
  tabs: Map<string, Tab>;
  /** The tabs that could lead, oldest first. */
  eligible: MinHeap<() => Tab>;
  /** Unsettled and recently settled commands. */
  commands: Map<string, Command>;
  /** Those that wait for a leader, in the order they were accepted. */
  unbound: Set<Command>;
  /** When each holder last renewed. */
  renewedAt: Map<string, number>;
  /** Its tabs that are present or busy. */
  healthy: Set<Tab>;
  /** Since when it has had fewer of those than it expects. */
  shortAt: number | null;
  /** The healthy leader that extra tabs yield to. */
  yieldsTo: Tab | null;
  /** Null unless a connected tab may see its peers. */
  audience: Audience | null;
  claimedAt: number;
  /** When the eligible tabs were last asked for a beat, during a failover. */
  polledAt: number;
  /** When none of them was last known to answer. */
  allSilentAt: number;
  idleAt: number | null;
  storedAt: number;
  timer: Timer;
};

export type Revocation = { room: string; by: "token" | "user"; subject: string; stamp: number };

/** Why a request was not carried out. */
export type Denial =
  { code: "not-found" | "conflict"; message: string } | ({ code: "too-large" | "over-limit" } & Refusal);
