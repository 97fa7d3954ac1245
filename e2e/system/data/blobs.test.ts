// A Blob is stored in pieces, and is still all or nothing. The server reaches its database through PgBouncer.
import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { identityHeader, maxBlobBytes } from "@tabwatch/protocol";
import { pieceBytes } from "../../../apps/server/src/features/commands/blobs.ts";
import { clientOf, join } from "../../support/data-stage.ts";
import { startPgbouncer } from "../../support/pgbouncer.ts";
import { startCluster } from "../../support/postgres.ts";
import { Server } from "../../support/server.ts";

const cleanUp = new AsyncDisposableStack();
let server: Server;
let psql: (statement: string) => Promise<string[][]>;

setDefaultTimeout(60_000);
beforeAll(async () => {
  const cluster = cleanUp.use(await startCluster());
  const url = await cluster.createDatabase();
  psql = (statement) => cluster.psql(url, statement);
  server = cleanUp.use(await Server.start(cleanUp.use(await startPgbouncer(url)).url));
});
afterAll(() => cleanUp.disposeAsync());

const digest = (content: Uint8Array) => Bun.SHA256.hash(content, "hex");

/** A command that runs, in a room of its own. */
async function running(room: string) {
  const api = clientOf(server);
  const tab = await join(server, room);
  tab.send({ t: "handlers", handlers: [{ name: "shoot" }], started: [] });
  await api.sendCommand(room, { name: "shoot", id: "shot", async: true, timeoutMs: 60_000 });
  await tab.untilFrame("offer");
  tab.send({ t: "accept", id: "shot" });
  await tab.untilFrame("go");
  const headers = { [identityHeader]: Object.values(tab.identity).join(" ") };
  return {
    upload: async (body: Buffer) =>
      (await fetch(`${server.url}/api/rooms/${room}/commands/shot/upload`, { method: "POST", headers, body })).status,
    async download() {
      tab.send({ t: "result", id: "shot", blob: { type: "image/png", size: 1 } });
      await tab.untilFrame("settled");
      return digest(await (await api.getCommandResult(room, "shot")).bytes());
    },
    async claim() {
      tab.send({ t: "result", id: "shot", blob: { type: "image/png", size: 1 } });
      await tab.untilFrame("settled");
      return api.getCommand(room, "shot");
    },
    storedBytes: async () =>
      Number(await psql(`select sum(length(content)) from tabwatch.command_blobs where room = '${room}'`)),
  };
}

test.each([0, pieceBytes, pieceBytes + 1, maxBlobBytes])(
  "%d bytes come back, and a second upload changes nothing",
  async (size) => {
    const command = await running(`size:${size}`);
    const content = randomBytes(size);
    expect([await command.upload(content), await command.upload(randomBytes(2 * pieceBytes))]).toEqual([204, 204]);
    expect(await command.download()).toBe(digest(content));
    await clientOf(server).eraseRoom(`size:${size}`);
    expect(await psql(`select 1 from tabwatch.command_blobs where room = 'size:${size}'`)).toEqual([]);
  },
);

test("a Blob's size is that of its upload, whatever its tab says, and one that was not uploaded is no answer", async () => {
  const [uploaded, missing] = [await running("claimed"), await running("missing")];
  for (const size of [70, 90]) await uploaded.upload(randomBytes(size));
  expect(await uploaded.claim()).toMatchObject({ outcome: "answered", value: { size: 70 } });
  expect(await missing.claim()).toMatchObject({ outcome: "failed", error: { code: "bad-result" } });
});

test("of uploads that race, one is kept whole and nothing of the others", async () => {
  const command = await running("race");
  const contents = [1, 2, 3].map(() => randomBytes(10 * pieceBytes));
  expect(await Promise.all(contents.map(command.upload))).toEqual([204, 204, 204]);
  expect(contents.map(digest)).toContain(await command.download());
  expect(await command.storedBytes()).toBe(10 * pieceBytes);
});

test("an upload that breaks off gives way to the next, and a Blob that loses a piece is not given short", async () => {
  const command = await running("broken");
  await psql(`alter table tabwatch.command_blobs add constraint broken check (start < ${2 * pieceBytes}) not valid`);
  expect(await command.upload(randomBytes(3 * pieceBytes))).toBe(500);
  await psql("alter table tabwatch.command_blobs drop constraint broken");
  const content = randomBytes(3 * pieceBytes);
  expect(await command.upload(content)).toBe(204);
  expect(await command.download()).toBe(digest(content));

  await psql(`delete from tabwatch.command_blobs where room = 'broken' and start = ${2 * pieceBytes}`);
  await expect(command.download()).rejects.toMatchObject({ code: "no-result" });
});
