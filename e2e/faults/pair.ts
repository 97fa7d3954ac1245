import { Replica } from "./replica.ts";

/** A writer and its warm standby. */
export async function startPair(databaseUrl: string, standbysDatabaseUrl = databaseUrl) {
  await using replicas = new AsyncDisposableStack();
  const writer = await replicas.use(new Replica(databaseUrl)).untilHealth("ready");
  const standby = await replicas.use(new Replica(standbysDatabaseUrl)).untilHealth("standby");
  const kept = replicas.move();
  return { writer, standby, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
