import { Replica } from "../support/replica.ts";
import type { Settings } from "../support/server.ts";

/** A writer and its warm standby. */
export async function startPair(databaseUrl: string, standbysDatabaseUrl = databaseUrl, settings?: Settings) {
  await using replicas = new AsyncDisposableStack();
  const writer = await replicas.use(new Replica(databaseUrl, settings)).untilHealth("ready");
  const standby = await replicas.use(new Replica(standbysDatabaseUrl, settings)).untilHealth("standby");
  const kept = replicas.move();
  return { writer, standby, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
