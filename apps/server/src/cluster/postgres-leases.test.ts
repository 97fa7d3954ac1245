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

test("one statement takes the shards that are still as seen, and a shard's returning tabs pass to its next owner", async () => {
  await using template = await startTemplate();
  const database = new Database(template.url, { connections: 1, timeoutMs: 30_000 });
  await using _ = { [Symbol.asyncDispose]: () => database.close() };
  const [first, second] = ["first", "second"].map((id) => new PostgresLeases(database, id, null));
  const claims = (leases) => leases.map((seen) => ({ seen, frozen: false }));
  const readShards = async () => (await first.read()).shards.slice(0, 3);
  await first.create();
  await first.take(claims([(await first.read()).writer]), 0);
  await first.spread({ rooms: "all", fence: 1 });

  const seen = await readShards();
  await first.take(claims([seen[1]]), 0);
  expect((await second.take(claims(seen), 0)).map((taken) => taken?.fence)).toEqual([2, undefined, 2]);
  expect((await readShards()).map(({ holder }) => holder)).toEqual(["second", "first", "second"]);

  await first.release({ rooms: 1, fence: 2, returningTabs: 900 });
  await second.take(claims([(await readShards())[1]]), 0);
  const renewedWith = async (returningTabs) => {
    await second.renew([{ rooms: 1, fence: 3, committedBatch: 0, returningTabs }]);
    return (await readShards())[1].returningTabs;
  };
  expect([await renewedWith(undefined), await renewedWith(0)]).toEqual([900, 0]);
}, 60_000);
