// PostgreSQL: the tables, the connection, and the SQL that several features share. A feature's own queries are in its folder.
//
//   schema.ts, views.ts   The tables and the public views. `npm run migration` turns a change into a migration.
//   records.ts            Typed paths into stored JSON records. `indexed.ts` has the expressions that indexes hold.
//   database.ts           A connection pool, with `connection.ts`, `parameters.ts`, `tls.ts`, `statements.ts` and `failures.ts`.
//   migrate.ts            Applies the migrations.
//   filters.ts            Filters by room and text. `paging.ts` cuts pages. `exact-json.ts` stores text that `jsonb` refuses.
//   builds.ts             Matches a stored build by its name.
//   maintenance.ts        Paced deletion, for retention and erasure. `tombstones.ts` recognises what was erased.
//   embedded/             The private PostgreSQL that runs when there is no DATABASE_URL.
//
// Of the tables, only `events` is for users to read. The others are the server's own, and some hold secrets.
import type {
  AbsenceRecord,
  BroadcastRecord,
  CommandRecord,
  LoadDetailsRecord,
  RoomRecord,
  TabRecord,
} from "@tabwatch/presence";
import type { EventKind, HandlerInfo, Outcome, Role, TabState } from "@tabwatch/protocol";
import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  doublePrecision,
  foreignKey,
  index,
  integer,
  jsonb,
  primaryKey,
  text,
  unique,
  uniqueIndex,
  uuid,
} from "drizzle-orm/pg-core";
import { bytes, channelColumns, maker, tabwatch, time } from "./columns.ts";
import {
  aboveRooms,
  actorHash,
  broadcastStamp,
  commandTab,
  commandUser,
  folded,
  hasActor,
  inFinalState,
  isUnsent,
  mayMention,
  mayNameUser,
  namedUser,
  notRoutineKind,
  periodOf,
  tabBuild,
  tabCreated,
  tabLabels,
  watchedOnly,
} from "./indexed.ts";

const counter = (name: string) => bigint(name, { mode: "number" }).notNull();

export const leases = tabwatch.table("leases", {
  name: text().primaryKey(),
  fence: counter("fence").default(0),
  /** Null once released. */
  holder: text(),
  renewedAt: time("renewed_at").notNull().defaultNow(),
  /** How many of a shard's tabs have yet to come back from its last move. The next move waits for them. */
  returningTabs: integer("returning_tabs").notNull().default(0),
  /** The holder's database session. Its end is a sign that the holder is dead. */
  backendPid: integer("backend_pid"),
  advertiseUrl: text("advertise_url"),
  handoverTo: text("handover_to"),
  /** When no writer served, so that the next one can move its deadlines. */
  away: jsonb().$type<AbsenceRecord>(),
});

/**
 * The lease's fence again, on a row of its own, so that a long write never blocks a renewal. A trigger allows one row a name.
 * A dump's snapshot keeps every version of the row, so the key changes with each batch, and finds the newest at once.
 */
export const journalHeads = tabwatch.table(
  "journal_heads",
  {
    name: text().notNull(),
    fence: counter("fence").default(0),
    batch: counter("batch").default(0),
    seq: counter("seq").default(0),
    /** In the writer's row. The rooms are spread over shards while this equals `fence`. */
    spreadFence: bigint("spread_fence", { mode: "number" }),
    /** In the writer's row. When it is not this database's, there has been a restart or a failover. */
    databaseStartedAt: time("database_started_at"),
    /**
     * In a shard's row. After a failover that lost a takeover, two processes may have the same fence.
     * It cannot be named `holder`, which release 0.1.0 reads unqualified from a join with `leases`.
     */
    takenBy: text("taken_by"),
  },
  (table) => [primaryKey({ name: "journal_heads_position", columns: [table.name, table.fence, table.batch] })],
);

/** The last event that retention has removed. A reader whose cursor is lower has missed something. */
export const journalFloors = tabwatch.table("journal_floors", { name: text().primaryKey(), seq: counter("seq") });

/** The processes that run. Shards are placed by it, but only a lease gives the right to write. */
export const servers = tabwatch.table("servers", {
  id: text().primaryKey(),
  version: text().notNull(),
  startedAt: time("started_at").notNull().defaultNow(),
  seenAt: time("seen_at").notNull().defaultNow(),
  writers: integer().notNull().default(1),
  takeover: boolean().notNull().default(false),
  /** When it last said that it could take shards, and through which database session. */
  availableAt: time("available_at"),
  backendPid: integer("backend_pid"),
  /** Its open tabs, as of `seenAt`. An earlier release gives none. */
  tabs: integer(),
});

export const secrets = tabwatch.table("secrets", {
  name: text().primaryKey(),
  value: text().notNull(),
  /** Set on a former signing secret, which still verifies tokens. */
  retiredAt: time("retired_at"),
  /** It is kept only to tell a page that its token is too old, and not forged. */
  revokedAt: time("revoked_at"),
});

/** This database's defaults for settings. A migration can use it to give new databases a different default. */
export const defaults = tabwatch.table("defaults", { name: text().primaryKey(), value: jsonb().notNull() });

export const keys = tabwatch.table("keys", {
  id: text().primaryKey(),
  hash: text().notNull().unique(),
  role: text().$type<Role>().notNull(),
  prefix: text(),
  createdAt: time("created_at").notNull().defaultNow(),
  expiresAt: time("expires_at"),
  name: text(),
  commands: text().array(),
  readOnly: boolean("read_only").notNull().default(false),
  maker: maker(),
  usedAt: time("used_at"),
});

/** Sign-in tickets and dashboard cookies. Each stands for a key, and ends with it. */
export const passes = tabwatch.table("passes", {
  hash: text().primaryKey(),
  kind: text().$type<"ticket" | "cookie">().notNull(),
  keyHash: text("key_hash").notNull(),
  expiresAt: time("expires_at").notNull(),
});

export const revocations = tabwatch.table(
  "revocations",
  {
    room: text().notNull(),
    by: text().$type<"token" | "user">().notNull(),
    subject: text().notNull(),
    stamp: counter("stamp"),
  },
  (table) => [
    primaryKey({ columns: [table.room, table.by, table.subject] }),
    index("revocations_subject").on(table.subject),
  ],
);

/** What is left of an erased user, room, tab or command: a hash of its name. */
export const tombstones = tabwatch.table(
  "tombstones",
  {
    hash: text().notNull(),
    /** For a user who was erased only under a prefix, the hash of that. */
    scope: text().notNull().default(""),
    /** For a user or a room: tokens issued up to then are revoked. */
    stamp: bigint({ mode: "number" }),
    /** For a room: its counts go on from these. */
    term: bigint({ mode: "number" }),
    leases: bigint({ mode: "number" }),
  },
  (table) => [primaryKey({ columns: [table.hash, table.scope] })],
);

export const roomRecords = tabwatch.table(
  "room_records",
  {
    room: text().primaryKey(),
    /** A new writer recovers it even if it has no tabs. */
    active: boolean().notNull().default(false),
    /** It is expected or paired. One that only inherits its `expect` is not `active`, so an earlier release leaves it alone. */
    monitored: boolean().notNull().default(false),
    record: jsonb().$type<RoomRecord>().notNull(),
  },
  (table) => [
    index("room_records_active").on(table.room).where(sql`active`),
    // In byte order, so that the rooms under a prefix lie together.
    index("room_records_monitored").on(table.room.op("text_pattern_ops")).where(sql`monitored`),
    index("room_records_prefix").on(table.room.op("text_pattern_ops")),
  ],
);

export const tabRecords = tabwatch.table(
  "tab_records",
  {
    room: text().notNull(),
    tabId: text("tab_id").notNull(),
    state: text().$type<TabState>().notNull(),
    gone: boolean().notNull(),
    leader: boolean().notNull(),
    userId: text("user_id"),
    /** Orders live tabs oldest first, and gone ones newest first. */
    rank: doublePrecision().notNull(),
    record: jsonb().$type<TabRecord>().notNull(),
    /** `tabSearch`. Where it is null, a search reads the record. */
    search: text(),
    /** Only 0.1.0 writes them here. */
    handlers: jsonb().$type<HandlerInfo[]>(),
    /** The row of `handler_lists` that it keeps from being dropped. */
    handlerList: text("handler_list"),
  },
  (table) => [
    primaryKey({ columns: [table.room, table.tabId] }),
    index("tab_records_order").on(table.room, table.gone, table.rank, table.tabId),
    index("tab_records_dead").on(table.rank).where(sql`state in ('crashed', 'vanished')`),
    // It has `search` so that a search need not read the table.
    index("tab_records_state").on(table.state, table.room, table.tabId, table.search),
    index("tab_records_long").on(table.state, table.room, table.tabId).where(sql`${inFinalState} and search is null`),
    index("tab_records_build").on(tabBuild, table.state, table.room, table.tabId).where(inFinalState),
    index("tab_records_labels").using("gin", tabLabels).where(inFinalState),
    index("tab_records_live").on(table.room, table.tabId).where(sql`not gone`),
    index("tab_records_gone").on(table.rank).where(sql`gone`),
    index("tab_records_handler_list").on(table.handlerList).where(sql`handler_list is not null`),
    index("tab_records_watched").on(tabCreated).where(watchedOnly),
    index("tab_records_folded_user").on(folded(sql`user_id`), table.state).where(sql`user_id is not null`),
    index("tab_records_user").on(table.userId, table.room, table.tabId).where(sql`user_id is not null`),
  ],
);

export const loads = tabwatch.table(
  "loads",
  {
    room: text().notNull(),
    tabId: text("tab_id").notNull(),
    load: text().notNull(),
    at: time("at").notNull(),
    build: text(),
    browser: text(),
    url: text(),
    nonce: text(),
    hung: boolean().notNull(),
    neverReady: boolean("never_ready").notNull(),
    fate: text().$type<TabState>(),
    cause: text(),
    endedAt: time("ended_at"),
    census: jsonb(),
    details: jsonb().$type<LoadDetailsRecord>(),
    /** The token's claim. `tabwatch.app_of` gives the app of a load that has none. */
    app: text(),
    errored: boolean().default(false),
  },
  (table) => [
    primaryKey({ columns: [table.room, table.tabId, table.load] }),
    index("loads_nonce").on(table.nonce).where(sql`nonce is not null`),
    index("loads_crashed").on(table.endedAt).where(sql`fate = 'crashed'`),
    index("loads_at").on(table.at),
    index("loads_build").on(table.build, table.at).where(sql`build is not null`),
    index("loads_errored").on(table.at).where(sql`errored`),
    index("loads_troubled").on(table.at).where(sql`hung or never_ready or fate in ('crashed', 'vanished')`),
  ],
);

/**
 * Maintained by triggers on `loads`, which the `tally` and `regressions` migrations define. Deleting a load leaves its counts.
 * With a room for each document the hours are nearly as many as the loads, so their sums are kept too.
 */
export const buildCounts = tabwatch.table(
  "build_counts",
  {
    /** Null in a sum over all hours. */
    hour: time("hour"),
    /** An hour's room. In a sum, how its rooms' names start, up to and with the first colon, or empty for all rooms. */
    scope: text().notNull(),
    build: text(),
    browser: text(),
    loads: counter("loads"),
    hungLoads: counter("hung_loads"),
    crashedConfirmed: counter("crashed_confirmed"),
    crashedProbable: counter("crashed_probable"),
    vanishedWhileHung: counter("vanished_while_hung"),
    vanishedOtherwise: counter("vanished_otherwise"),
    neverReady: counter("never_ready"),
    firstAt: time("first_at").notNull(),
    /** In an hour, as in `loads`. In a sum, what `tabwatch.app_of` gives. */
    app: text(),
    errorLoads: counter("error_loads").default(0),
  },
  (table) => [
    unique("build_counts_key").on(table.scope, table.hour, table.build, table.browser, table.app).nullsNotDistinct(),
    index("build_counts_hour").on(table.hour),
  ],
);

export const commandRecords = tabwatch.table(
  "command_records",
  {
    room: text().notNull(),
    id: text().notNull(),
    outcome: text().$type<Outcome>().notNull(),
    at: time("at").notNull(),
    record: jsonb().$type<CommandRecord>().notNull(),
    /** As JSON, until it is settled. Written once, and `wholeCommand` puts it back into the record. */
    args: text(),
  },
  (table) => [
    primaryKey({ columns: [table.room, table.id] }),
    index("command_records_pending").on(table.room).where(sql`outcome = 'pending'`),
    index("command_records_at").on(table.at),
    index("command_records_tab_at").on(commandTab, table.at, table.id),
    index("command_records_user").on(commandUser, table.room).where(sql`${commandUser} is not null`),
  ],
);

/** Each row is a piece. The one that starts at 0 is written last, and makes its upload the command's `Blob`. */
export const commandBlobs = tabwatch.table(
  "command_blobs",
  {
    room: text().notNull(),
    id: text().notNull(),
    upload: uuid().notNull(),
    start: integer().notNull(),
    /** Of the whole upload. */
    size: integer().notNull(),
    content: bytes().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.room, table.id, table.upload, table.start] }),
    uniqueIndex("command_blobs_whole").on(table.room, table.id).where(sql`start = 0`),
    foreignKey({
      name: "command_blobs_command",
      columns: [table.room, table.id],
      foreignColumns: [commandRecords.room, commandRecords.id],
    }).onDelete("cascade"),
  ],
);

export const broadcastRecords = tabwatch.table(
  "broadcast_records",
  { key: text().primaryKey(), record: jsonb().$type<BroadcastRecord>().notNull() },
  (table) => [
    index("broadcast_records_stamp").on(broadcastStamp),
    index("broadcast_records_unsent").on(table.key).where(isUnsent),
  ],
);

export const events = tabwatch.table(
  "events",
  {
    seq: bigint({ mode: "number" }).primaryKey(),
    at: time("at").notNull(),
    room: text(),
    tabId: text("tab_id"),
    kind: text().$type<EventKind>().notNull(),
    state: text().$type<TabState>(),
    data: jsonb().$type<Record<string, unknown>>().notNull(),
    /** The fencing number of the writer that wrote it. */
    fence: counter("fence"),
  },
  (table) => [
    // In byte order, whatever the database's collation, so that the rooms under a prefix lie together.
    index("events_room").on(table.room.op("text_pattern_ops"), table.seq, table.kind, table.state),
    index("events_kind").on(table.kind, table.seq),
    index("events_state").on(table.state, table.seq, table.kind).where(sql`state is not null`),
    index("events_later_verdicts")
      .on(table.kind, table.state, table.seq)
      .where(sql`state is not null and kind <> 'tab-state'`),
    index("events_tab").on(table.tabId, table.seq),
    index("events_hangs").on(table.at, table.room).where(sql`kind = 'tab-state' and state = 'hung'`),
    index("events_at").using("brin", table.at).with({ autosummarize: "on" }),
    index("events_period").on(periodOf(sql`at`), table.seq),
    index("events_reloads").on(table.tabId, table.seq).where(sql`kind = 'tab-reloaded'`),
    index("events_mentions").on(table.room, table.seq).where(mayMention),
    index("events_named_user").on(namedUser, table.room).where(mayNameUser),
    index("events_audit").on(table.seq, table.kind, table.room).where(hasActor),
    index("events_changes").on(table.seq).where(sql`${hasActor} and ${notRoutineKind}`),
    index("events_actor").on(actorHash, table.seq).where(hasActor),
    index("events_above_rooms").on(table.seq).where(aboveRooms),
  ],
);

export const webhooks = tabwatch.table("webhooks", {
  id: text().primaryKey(),
  /** May hold a password. */
  url: text().notNull(),
  /** Not hashed, since it signs. */
  secret: text().notNull(),
  kinds: jsonb().$type<EventKind[]>(),
  states: jsonb().$type<TabState[]>(),
  /** The most events in one request, if its body is a list. */
  batch: integer(),
  ...channelColumns(),
});
