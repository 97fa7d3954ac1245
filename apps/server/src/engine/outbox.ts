// How a background job journals an event exactly once. The job inserts a row into `outbox` together with the change
// that the event tells of, and calls `wake`. The writer gives the row to the core, and the batch that journals it
// deletes it. So after a kill, the next writer finds either the row or the event.
// With several writers, a row is journaled by the engine of its room, which knows what is being erased there.
import type { OutboxEvent } from "@tabwatch/presence";
import { sql } from "drizzle-orm";
import type { Database } from "../db/database.ts";
import { PollingJob } from "../db/polling-job.ts";
import type { Rooms } from "../db/shards.ts";
import type { Engine } from "./engine.ts";

const rowsAtOnce = 500;
const retryMs = 500;
/** A standby or a former writer may add a row, and cannot wake this writer. */
const lookEveryMs = 1000;

type Row = OutboxEvent & { path: string | null; shard: number | null };

/** As in `Row.shard`. */
const shardOfEngine = (rooms: Rooms) => (typeof rooms === "number" ? rooms : null);

export class Outbox {
  /** The engines that have taken rows, which are still stored until their batch lands. */
  readonly #landing = new WeakSet<Engine>();
  readonly job = new PollingJob({
    name: "the outbox",
    retryMs,
    poll: async () => {
      const engines = this.writer.readyEngines;
      if (engines.length === 0) return retryMs;
      await this.#journal(engines);
      return lookEveryMs;
    },
  });

  constructor(
    private readonly database: Database,
    private readonly writer: { readyEngines: Engine[] },
    private readonly dashboardUrl: string,
  ) {}

  /** Call it once a row is committed. */
  wake() {
    this.job.wake();
  }

  async #journal(engines: Engine[]) {
    const spread = engines.some(({ rooms }) => rooms !== "all");
    const landing = engines.filter((engine) => this.#landing.has(engine));
    await Promise.all(landing.map((engine) => engine.committed().then(() => this.#landing.delete(engine))));
    const erasuresEnded = engines.map((engine) => engine.erasuresEnded);
    const shards = JSON.stringify(engines.map(({ rooms }) => shardOfEngine(rooms)));
    const rows = await this.database.rows<Row>(sql`
      select id::float8, kind, room, tab_id as tab, data, path, shard
      from tabwatch.outbox, lateral (select ${spread ? sql`tabwatch.shard_of(room)` : sql`null::int`} as shard) owner
      where jsonb_build_array(shard) <@ ${shards}::text::jsonb order by outbox.id limit ${rowsAtOnce}`);
    if (rows.length > 0) this.wake();
    for (const [index, engine] of engines.entries()) {
      const own = rows.filter(({ shard }) => shard === shardOfEngine(engine.rooms));
      // The core no longer knows what an ended erasure was of, and these rows may have been read before it.
      if (own.length === 0 || !engine.ready || engine.erasuresEnded !== erasuresEnded[index]) continue;
      const events = own.map(({ path, data, shard: _, ...row }) => ({
        ...row,
        data: path === null ? data : { ...data, link: `${this.dashboardUrl}/${path}` },
      }));
      this.#landing.add(engine);
      engine.step((presence, now) => presence.announce(events, now));
    }
  }
}
