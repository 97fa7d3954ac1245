import type { EventsPage, EventView } from "@tabwatch/protocol";
import type { Cluster } from "../../support/postgres.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { Server } from "../../support/server.ts";

export type Stage = Awaited<ReturnType<typeof startStage>>;

/** A server, with its journal followed by room. Idle `bystanders` keep many deaths from looking like a proxy's. */
export async function startStage(cluster: Cluster, bystanders: number) {
  const server = await Server.start(await cluster.createDatabase());
  const sdk = await (await fetch(`${server.url}/tabwatch.js`)).text();
  const token = await server.api.token("bystanders");
  await Promise.all(Array.from({ length: bystanders }, () => RawTab.join(server.url, "bystanders", token)));

  const rooms = new Map<string | null, EventView[]>();
  let following = true;
  async function follow() {
    for (let after = ""; following; await Bun.sleep(100)) {
      const page = await server.api.json<EventsPage>("GET", `/api/events?limit=500${after}`).catch(() => null);
      for (const event of page?.events ?? []) rooms.get(event.room)?.push(event);
      if (page) after = `&after=${page.cursor}`;
    }
  }
  const followed = follow();

  return {
    server,
    sdk,
    newRoom() {
      const room = { name: `run-${rooms.size}`, events: [] as EventView[] };
      rooms.set(room.name, room.events);
      return room;
    },
    async [Symbol.asyncDispose]() {
      following = false;
      await followed;
      await server[Symbol.asyncDispose]();
    },
  };
}
