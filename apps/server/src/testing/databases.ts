// A test's database is a copy of a migrated template, in a cluster that the whole run shares.
import postgres from "postgres";
import { startCluster } from "../../../../e2e/support/postgres.ts";
import { Database } from "../db/database.ts";
import { migrate } from "../db/migrate.ts";

/** Runs a statement, and gives its rows as text, as `psql` prints them. */
export async function query(url: string, statement: string) {
  const sql = postgres(url, { max: 1, onnotice() {} });
  try {
    const rows = await sql.unsafe(statement).raw();
    return Array.from(rows, (row) => row.map((value) => `${value ?? ""}`));
  } finally {
    await sql.end();
  }
}

/** Starts a cluster that holds a migrated database. */
export async function startTemplate() {
  const cluster = await startCluster();
  const url = await cluster.createDatabase();
  // Nothing in it outlives the run.
  await query(url, "alter system set fsync = off");
  await query(url, "select pg_reload_conf()");
  const database = new Database(url, { connections: 1, timeoutMs: 30_000 });
  await migrate(database).finally(() => database.close());
  return { url, [Symbol.asyncDispose]: cluster[Symbol.asyncDispose] };
}

/** Gives the URL of a new database that is migrated and empty. */
export async function copyTemplate(templateUrl: string) {
  const name = `test_${crypto.randomUUID().replaceAll("-", "")}`;
  const template = new URL(templateUrl).pathname.slice(1);
  await query(new URL("postgres", templateUrl).href, `create database ${name} template ${template}`);
  return new URL(name, templateUrl).href;
}

/** A database is quick to delete before its files have reached the disk, and slow at the end of a run. */
export async function dropDatabase(url: string) {
  await query(new URL("postgres", url).href, `drop database ${new URL(url).pathname.slice(1)} with (force)`);
}
