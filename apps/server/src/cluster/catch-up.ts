// The coordinator stores what concerns every shard, and then has each shard read it. It may die in between, so while
// the rooms are spread each process also reads by itself.
import { PollingJob } from "../db/polling-job.ts";
import type { Engine } from "../engine/engine.ts";
import type { Writer } from "./writer.ts";

const catchUpMs = 2000;

/** Brings an engine up to what was stored when it was called. */
type Follower = { catchUp(engine: Engine): Promise<void> };

export const catchUpJob = (writer: Pick<Writer, "readyEngines">, followers: Follower[]) =>
  new PollingJob({
    name: "catching up with the coordinator",
    retryMs: catchUpMs,
    async poll() {
      const engines = writer.readyEngines.filter(({ rooms }) => rooms !== "all");
      await Promise.all(followers.flatMap((follower) => engines.map((engine) => follower.catchUp(engine))));
      return catchUpMs;
    },
  });
