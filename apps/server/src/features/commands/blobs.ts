// A command's `Blob` is stored in pieces, since encoding a large one at once would hold up every beat.
// Each piece is a statement of its own. In one transaction, a frozen process would hold a lock on the command.
import { and, eq } from "drizzle-orm";
import type { Database } from "../../db/database.ts";
import { commandBlobs } from "../../db/schema.ts";
import type { StoredBlobs } from "../../gateway/connection.ts";

export const pieceBytes = 256 * 1024;

type Command = { room: string; id: string };

const piecesOf = ({ room, id }: Command, upload?: string) =>
  and(eq(commandBlobs.room, room), eq(commandBlobs.id, id), upload ? eq(commandBlobs.upload, upload) : undefined);

async function readPiece(database: Database, command: Command, start: number, upload?: string) {
  const where = and(piecesOf(command, upload), eq(commandBlobs.start, start));
  const [piece] = await database.run((db) => db.select().from(commandBlobs).where(where));
  return piece;
}

/** Undefined if the command has no `Blob`. */
async function storedSize(database: Database, command: Command) {
  const where = and(piecesOf(command), eq(commandBlobs.start, 0));
  const [first] = await database.run((db) => db.select({ size: commandBlobs.size }).from(commandBlobs).where(where));
  return first?.size;
}

export const storedBlobs = (database: Database): StoredBlobs => ({
  storedSize: (command) => storedSize(database, command),
});

/**
 * The first upload to be whole wins, and this gives its size. The pieces of one that breaks off are never read, and go
 * with the command.
 */
export async function storeBlob(database: Database, command: Command, whole: Buffer) {
  const earlier = await storedSize(database, command);
  if (earlier !== undefined) return earlier;
  const upload = crypto.randomUUID();
  const store = (start: number) =>
    database.run((db) =>
      db
        .insert(commandBlobs)
        .values({ ...command, upload, start, size: whole.length, content: whole.subarray(start, start + pieceBytes) })
        .onConflictDoNothing(),
    );
  for (let start = pieceBytes; start < whole.length; start += pieceBytes) await store(start);
  if ((await store(0)).count > 0) return whole.length;
  await database.run((db) => db.delete(commandBlobs).where(piecesOf(command, upload)));
  return storedSize(database, command);
}

/** Null if there is none. So is what it reads, if it is removed meanwhile. */
export async function findBlob(database: Database, command: Command) {
  const first = await readPiece(database, command, 0);
  if (!first) return null;
  const { size, upload, content } = first;
  async function read() {
    const whole = Buffer.alloc(size);
    for (let filled = content.copy(whole); filled < size; ) {
      const piece = await readPiece(database, command, filled, upload);
      if (!piece) return null;
      filled += piece.content.copy(whole, filled);
    }
    return whole;
  }
  return { size, read };
}
