// A deployment that can be broken:
// clients ─ wire ─ HAProxy ─ replicas ─ a wire each ─ answer trap ─ (PgBouncer) ─ PostgreSQL
import { startHaproxy } from "../support/haproxy.ts";
import { startPgbouncer } from "../support/pgbouncer.ts";
import { type Relay, startRelay } from "../support/relay.ts";
import { Replica } from "../support/replica.ts";
import { until } from "../support/wait.ts";
import { startAnswerTrap } from "./answer-trap.ts";
import { startBreakableDatabase, throughPort } from "./database.ts";

export const databasePaths = ["direct", "pgbouncer"] as const;
export type RigOptions = { path: (typeof databasePaths)[number]; replicas: 2 | 3 };
export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig(options: RigOptions) {
  await using parts = new AsyncDisposableStack();
  const database = parts.use(await startBreakableDatabase());
  const { url } = options.path === "direct" ? database : parts.use(await startPgbouncer(database.url));
  const trap = parts.use(await startAnswerTrap(Number(new URL(url).port)));
  const databaseWires = new Map<Replica, Relay>();
  while (databaseWires.size < options.replicas) {
    const wire = parts.use(await startRelay(trap.port));
    databaseWires.set(parts.use(new Replica(throughPort(url, wire.port))), wire);
  }
  const replicas = [...databaseWires.keys()];
  const haproxy = parts.use(await startHaproxy(replicas.map(({ port }) => port)));
  const clientWire = parts.use(await startRelay(haproxy.port));

  /** Waits for one writer, with every other replica a standby, and all of them in the balancer. */
  function untilWhole() {
    let words: (string | null)[] = [];
    async function roles() {
      words = await Promise.all(replicas.map((replica) => replica.health()));
      const writer = replicas[words.indexOf("ready")];
      const standbys = replicas.filter((_, index) => words[index] === "standby");
      const balanced = replicas.every(({ port }) => haproxy.uses(port));
      return writer && standbys.length === replicas.length - 1 && balanced && { writer, standbys };
    }
    return until(() => `one writer and its standbys, not ${JSON.stringify(words)}`, roles, 30_000);
  }

  await untilWhole();
  const kept = parts.move();
  return {
    url: clientWire.url,
    database,
    trap,
    replicas,
    haproxy,
    clientWire,
    databaseWireOf: (replica: Replica) => databaseWires.get(replica) as Relay,
    untilWhole,
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}
