import { expect, test } from "bun:test";
import { Database } from "../db/database.ts";
import { startTemplate } from "../testing/databases.ts";
import { PostgresLeases } from "./postgres-leases.ts";

test("taking the lease from a frozen writer tells later writers so, and keeps the time away", async () => {
  await using template = await startTemplate();
  const database = new Database(template.url, { connections: 1, timeoutMs: 30_000 });
  await using _ = { [Symbol.asyncDispose]: () => database.close() };
  const lease = new PostgresLeases(database, "writer", null);
  const take = async (frozen) => (await lease.take([{ seen: (await lease.read()).writer, frozen }], 0))[0];
  await lease.create();
  expect((await take(false)).away).toBeNull();

  const servedUntil = Date.parse((await lease.read()).writer.renewedAt);
  await take(true);
  const { fence, away } = await take(false);
  expect(away).toEqual({ absences: [], servedUntil, mayHoldSockets: true });

  const noted = { absences: [[1, 2, 1]], servedUntil: 3 };
  await lease.renew([{ rooms: "all", fence, committedBatch: 0, away: noted }]);
  expect((await take(false)).away).toEqual(noted);
  expect((await take(true)).away).toEqual({ ...noted, mayHoldSockets: true });
}, 60_000);
