// `events` and the views are for readers. The other tables are the server's own, and some hold secrets.
import type { BroadcastRecord, CommandRecord, RoomRecord, TabRecord } from "@tabwatch/presence";
import type { EventKind, Outcome, Role, TabState } from "@tabwatch/protocol";
import { eq, sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  customType,
  doublePrecision,
  index,
  integer,
  jsonb,
  pgSchema,
  primaryKey,
  text,
  timestamp,
} from "drizzle-orm/pg-core";

// Not exported, so that no migration creates it: the migrator does, to keep its own table there.
const tabwatch = pgSchema("tabwatch");

const time = (name: string) => timestamp(name, { withTimezone: true });
const counter = (name: string) => bigint(name, { mode: "number" }).notNull();

export const leases = tabwatch.table("leases", {
  name: text().primaryKey(),
  fence: counter("fence").default(0),
  /** Null once released. */
  holder: text(),
  renewedAt: time("renewed_at").notNull().defaultNow(),
  /** The holder's database session. Its end is a sign that the holder is dead. */
  backendPid: integer("backend_pid"),
  advertiseUrl: text("advertise_url"),
  handoverTo: text("handover_to"),
});

/** The lease's fence again, on a row of its own, so that a long write never blocks a renewal. */
export const journalHeads = tabwatch.table("journal_heads", {
  name: text().primaryKey(),
  fence: counter("fence").default(0),
  batch: counter("batch").default(0),
  seq: counter("seq").default(0),
});

/** The processes that run, for operators to see. Nothing is decided by it. */
export const servers = tabwatch.table("servers", {
  id: text().primaryKey(),
  version: text().notNull(),
  startedAt: time("started_at").notNull().defaultNow(),
  seenAt: time("seen_at").notNull().defaultNow(),
});

export const secrets = tabwatch.table("secrets", { name: text().primaryKey(), value: text().notNull() });

export const keys = tabwatch.table("keys", {
  id: text().primaryKey(),
  hash: text().notNull().unique(),
  role: text().$type<Role>().notNull(),
  prefix: text(),
  createdAt: time("created_at").notNull().defaultNow(),
  expiresAt: time("expires_at"),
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
  (table) => [primaryKey({ columns: [table.room, table.by, table.subject] })],
);

export const roomRecords = tabwatch.table(
  "room_records",
  {
    room: text().primaryKey(),
    /** A new writer restores it even if it has no tabs. */
    active: boolean().notNull().default(false),
    record: jsonb().$type<RoomRecord>().notNull(),
  },
  (table) => [index("room_records_active").on(table.room).where(sql`active`)],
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
  },
  (table) => [
    primaryKey({ columns: [table.room, table.tabId] }),
    index("tab_records_order").on(table.room, table.gone, table.rank, table.tabId),
    index("tab_records_dead").on(table.rank).where(sql`state in ('crashed', 'vanished')`),
    index("tab_records_live").on(table.room, table.tabId).where(sql`not gone`),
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
  },
  (table) => [
    primaryKey({ columns: [table.room, table.tabId, table.load] }),
    index("loads_nonce").on(table.nonce).where(sql`nonce is not null`),
    index("loads_crashed").on(table.endedAt).where(sql`fate = 'crashed'`),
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
  },
  (table) => [
    primaryKey({ columns: [table.room, table.id] }),
    index("command_records_pending").on(table.room).where(sql`outcome = 'pending'`),
  ],
);

const bytes = customType<{ data: Buffer }>({ dataType: () => "bytea" });

export const commandBlobs = tabwatch.table(
  "command_blobs",
  { room: text().notNull(), id: text().notNull(), content: bytes().notNull() },
  (table) => [primaryKey({ columns: [table.room, table.id] })],
);

export const broadcastRecords = tabwatch.table("broadcast_records", {
  key: text().primaryKey(),
  record: jsonb().$type<BroadcastRecord>().notNull(),
});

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
    index("events_room").on(table.room, table.seq),
    index("events_tab").on(table.tabId, table.seq),
    index("events_hangs").on(table.at).where(sql`kind = 'tab-state' and state = 'hung'`),
    index("events_at").using("brin", table.at),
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
  prefix: text(),
  createdAt: time("created_at").notNull().defaultNow(),
  /** Each event up to this `seq` is delivered, or not wanted. */
  cursor: counter("cursor"),
  failures: integer().notNull().default(0),
  lastError: text("last_error"),
});

export const tabs = tabwatch.view("tabs").as((query) =>
  query
    .select({
      room: tabRecords.room,
      tabId: tabRecords.tabId,
      state: tabRecords.state,
      cause: sql`record #>> '{verdict,cause}'`.as("cause"),
      because: sql`record #>> '{verdict,because}'`.as("because"),
      since: sql`to_timestamp((record #> '{verdict,sinceStamp}')::numeric / 1000)`.as("since"),
      gone: tabRecords.gone,
      leader: tabRecords.leader,
      userId: tabRecords.userId,
      build: sql`record #>> '{load,build}'`.as("build"),
      labels: sql`record #> '{load,labels}'`.as("labels"),
      browser: sql`record #>> '{load,browser}'`.as("browser"),
      url: sql`record #>> '{load,url}'`.as("url"),
    })
    .from(tabRecords),
);

export const crashes = tabwatch.view("crashes").as((query) =>
  query
    .select({
      room: loads.room,
      tabId: loads.tabId,
      at: sql`ended_at`.as("at"),
      cause: loads.cause,
      build: loads.build,
      browser: loads.browser,
      url: loads.url,
      census: loads.census,
      load: loads.load,
    })
    .from(loads)
    .where(eq(loads.fate, sql`'crashed'`)),
);

const tally = (name: string, condition: string) => sql.raw(`(count(*) filter (where ${condition}))::int`).as(name);
const loadHour = sql`date_trunc('hour', at, 'UTC')`;

export const buildHealth = tabwatch.view("build_health").as((query) =>
  query
    .select({
      hour: loadHour.as("hour"),
      room: loads.room,
      build: loads.build,
      browser: loads.browser,
      loads: tally("loads", "true"),
      hungLoads: tally("hung_loads", "hung"),
      crashedConfirmed: tally("crashed_confirmed", "fate = 'crashed' and cause <> 'probable'"),
      crashedProbable: tally("crashed_probable", "fate = 'crashed' and cause = 'probable'"),
      vanishedWhileHung: tally("vanished_while_hung", "fate = 'vanished' and cause = 'while-hung'"),
      vanishedOtherwise: tally("vanished_otherwise", "fate = 'vanished' and cause <> 'while-hung'"),
      neverReady: tally("never_ready", "never_ready"),
      firstAt: sql`min(at)`.as("first_at"),
    })
    .from(loads)
    .groupBy(loadHour, loads.room, loads.build, loads.browser),
);

export const commands = tabwatch.view("commands").as((query) =>
  query
    .select({
      room: commandRecords.room,
      id: commandRecords.id,
      name: sql`record #>> '{order,name}'`.as("name"),
      tabId: sql`record #>> '{bound,tab}'`.as("tab_id"),
      outcome: commandRecords.outcome,
      at: commandRecords.at,
      reason: sql`record #>> '{ending,reason}'`.as("reason"),
      caller: sql`record #>> '{order,caller,id}'`.as("caller"),
    })
    .from(commandRecords),
);
