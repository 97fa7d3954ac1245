import { DrizzleQueryError, type SQL } from "drizzle-orm";
import { drizzle, type PostgresJsDatabase } from "drizzle-orm/postgres-js";
import postgres from "postgres";
import { StartError } from "../start-error.ts";

/** Errors about the connection, the server, the schema or a constraint. Others, such as a bad value's, quote the input. */
const quotesNothing = /^(08|0A|23|25|28|3D|3F|40|42(?!601)|53|55|57|58)/;

/** What may be logged of an error: never a statement's text or parameters. */
function safeMessage(error: Error & { code?: string }) {
  if (error instanceof postgres.PostgresError) {
    return quotesNothing.test(error.code) ? error.message : `SQLSTATE ${error.code}`;
  }
  const aboutAValue = [TypeError, RangeError, SyntaxError].some((kind) => error instanceof kind);
  return (aboutAValue ? "" : error.message) || error.code || error.name;
}

/** A query failed, or its answer never came, in which case it may have taken effect. */
export class DatabaseError extends Error {
  /** The SQLSTATE, where PostgreSQL itself answered. */
  readonly sqlState: string | null;

  constructor(thrown: unknown) {
    // Drizzle's own message repeats the query and its parameters.
    const cause = (thrown instanceof DrizzleQueryError ? thrown.cause : thrown) as Error & { code?: string };
    super(safeMessage(cause));
    this.sqlState = cause instanceof postgres.PostgresError ? cause.code : null;
  }

  /** Whether waiting may cure it: the connection, a lock, resources, a shutdown, or a read-only replica. */
  get passing() {
    return this.sqlState === null || /^(08|25|40|53|55|57|58)/.test(this.sqlState);
  }
}

export type DatabaseOptions = { connections: number; timeoutMs: number; onClose?: () => void };

/** A session that is read-only, or has too short a `statement_timeout`, stays so after the database has changed. */
const callsForNewSession = ["25006", "57014"];
/** For the driver to tell the database of the queries that it gave up. */
const cancelMs = 1000;

/** A pool whose queries all end, even when the database is frozen or cut off. */
export class Database {
  #pool;
  #closed = false;

  constructor(
    private readonly url: string,
    private readonly options: DatabaseOptions,
  ) {
    this.#pool = this.#open(options.timeoutMs);
  }

  #open(timeoutMs: number) {
    const client = postgres(this.url, {
      max: this.options.connections,
      // A transaction pooler hands each statement to another session.
      prepare: false,
      fetch_types: false,
      max_lifetime: null,
      backoff: () => 0.1,
      // It cancels the query. A session that waits for a lock would not notice that its client has gone.
      query_timeout: timeoutMs / 1000,
      connection: { application_name: "tabwatch", DateStyle: "ISO, MDY" },
      onnotice: () => {},
      onclose: this.options.onClose,
    });
    return { db: drizzle(client), timeoutMs };
  }

  /** Later queries get new sessions. Those under way keep their time. */
  reopen(timeoutMs = this.options.timeoutMs) {
    const former = this.#pool;
    this.#pool = this.#open(timeoutMs);
    void former.db.$client.end({ timeout: (former.timeoutMs + cancelMs) / 1000 });
  }

  async run<Result>(query: (db: PostgresJsDatabase) => PromiseLike<Result>, timeoutMs = this.options.timeoutMs) {
    if (timeoutMs !== this.#pool.timeoutMs && !this.#closed) this.reopen(timeoutMs);
    const pool = this.#pool;
    const leavePool = () => this.#pool === pool && !this.#closed && this.reopen();
    const { promise: timeout, reject } = Promise.withResolvers<never>();
    const timer = setTimeout(() => {
      reject(new Error(`no answer within ${timeoutMs / 1000} s`));
      leavePool();
    }, timeoutMs);
    try {
      return await Promise.race([query(pool.db), timeout]);
    } catch (thrown) {
      if (thrown instanceof StartError) throw thrown;
      const error = new DatabaseError(thrown);
      if (callsForNewSession.includes(error.sqlState ?? "")) leavePool();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  rows<Row extends Record<string, unknown>>(statement: SQL, timeoutMs?: number) {
    return this.run((db) => db.execute<Row>(statement), timeoutMs) as Promise<Row[]>;
  }

  close() {
    this.#closed = true;
    return this.#pool.db.$client.end({ timeout: 0 });
  }
}
