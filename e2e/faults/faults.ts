// Each fault breaks a whole rig, and then mends what an operator would.
import { drainMs, leaseMs, leaveMs } from "@tabwatch/protocol";
import { Replica } from "../support/replica.ts";
import type { Rig } from "./rig.ts";

export type Scene = {
  rig: Rig;
  writer: Replica;
  /** Any other replica. With several writers it may be one too. */
  standby: Replica;
  /** A seeded number in this range. */
  between(least: number, most: number): number;
};

type Faults = Record<string, (scene: Scene) => Promise<void>>;

async function drain(replica: Replica) {
  const withinMs = drainMs + (replica.output.includes("writer of shard") ? leaveMs : 0);
  const code = await Promise.race([replica.stop(), Bun.sleep(withinMs).then(() => "nothing")]);
  if (code !== 0) throw new Error(`A drain must exit with 0 within ${withinMs} ms, and gave ${code}`);
}

async function replace(rig: Rig, replica: Replica, end: (replica: Replica) => Promise<unknown>, afterMs: number) {
  await end(replica);
  await Bun.sleep(afterMs);
  replica.start(rig.settings);
}

const kill = (replica: Replica) => replica.stop("SIGKILL");

const untilSuccessor = ({ rig, writer }: Scene) =>
  rig.untilHolders("others to take over", (found) => found.values().every((holder) => holder && holder !== writer));

export const untilGathered = (rig: Rig) =>
  rig.untilHolders("one writer", (found) => found.size === 1 && !!found.get("writer"));

const coordinatorOf = (rig: Rig) => rig.untilHolders("a coordinator", (found) => found.get("writer"));

/** Sets a replica to one writer and back. `meanwhile` begins shortly before the others hear of it. */
async function gatherAndSpread({ rig, standby, between }: Scene, meanwhile: () => Promise<void>) {
  await drain(standby);
  standby.start({ TABWATCH_WRITERS: "1" });
  await standby.process.until("the replica to listen", () => standby.health("live"));
  await meanwhile();
  await untilGathered(rig);
  await Bun.sleep(between(0, 2000));
  await replace(rig, standby, between(0, 1) < 0.5 ? drain : kill, 0);
}

/** From far shorter than the lease to well past it. */
const outage = ({ between }: Scene) => Bun.sleep(between(0, 1.5 * leaseMs));

const anyWriters = {
  "writer-drained": ({ rig, writer, between }) => replace(rig, writer, drain, between(0, 500)),
  "writer-killed": ({ rig, writer, between }) => replace(rig, writer, kill, between(0, 1000)),

  async "writer-frozen"(scene) {
    scene.writer.process.signal("SIGSTOP");
    await untilSuccessor(scene);
    await Bun.sleep(scene.between(0, 2000));
    scene.writer.process.signal("SIGCONT");
  },

  async "database-stopped"(scene) {
    await scene.rig.database.stop();
    await outage(scene);
    await scene.rig.database.start();
  },

  async "database-killed"(scene) {
    await scene.rig.database.kill();
    await outage(scene);
    await scene.rig.database.start();
  },

  async "database-frozen"(scene) {
    await scene.rig.database.freeze();
    await outage(scene);
    scene.rig.database.thaw();
  },

  async "database-failed-over"(scene) {
    const standby = await scene.rig.startStandby("synchronous");
    await Bun.sleep(scene.between(500, 1500));
    await scene.rig.database.kill();
    await outage(scene);
    await standby.promote();
  },

  async "database-connections-cut"({ rig }) {
    for (const replica of rig.replicas) rig.databaseWireOf(replica).reset();
  },

  /** What it sent meanwhile reaches the database after its successor has begun. */
  async "writer-cut-off"(scene) {
    const wire = scene.rig.databaseWireOf(scene.writer);
    wire.hold();
    await untilSuccessor(scene);
    await Bun.sleep(scene.between(0, 2000));
    wire.release();
  },

  async "tab-connections-cut"({ rig }) {
    rig.clientWire.reset();
  },

  "commit-answer-reset": ({ rig }) => rig.trap.loseNextAnswer("reset"),
  "commit-answer-withheld": ({ rig }) => rig.trap.loseNextAnswer("silence"),

  /** Only the tab can then send the event again, and the next writer must know that it has it. */
  async "writer-killed-after-commit"({ rig, writer }) {
    await rig.trap.loseNextAnswer("silence");
    await replace(rig, writer, kill, 0);
  },
} satisfies Faults;

const oneWriter = {
  "standby-drained": ({ rig, standby, between }) => replace(rig, standby, drain, between(0, 500)),
  "standby-killed": ({ rig, standby, between }) => replace(rig, standby, kill, between(0, 1000)),

  async "standby-frozen"(scene) {
    scene.standby.process.signal("SIGSTOP");
    await Bun.sleep(scene.between(leaseMs, 1.5 * leaseMs));
    scene.standby.process.signal("SIGCONT");
  },

  async takeover({ standby, writer }) {
    await drain(standby);
    standby.start({ TABWATCH_TAKEOVER: "1" });
    await standby.untilHealth("ready");
    await writer.untilHealth("standby");
  },
} satisfies Faults;

const severalWriters = {
  /** For long enough that the others have served its rooms. */
  "writer-away": ({ rig, writer, between }) => replace(rig, writer, drain, between(2000, 4000)),
  "coordinator-killed": async ({ rig, between }) => replace(rig, await coordinatorOf(rig), kill, between(0, 1000)),

  async "two-writers-killed"({ rig, writer, standby, between }) {
    await Promise.all([writer, standby].map((replica) => replace(rig, replica, kill, between(0, 1000))));
  },

  /** It wakes before or after its leases have ended, perhaps while the others are taking them. */
  async "writer-paused"({ writer, between }) {
    writer.process.signal("SIGSTOP");
    await Bun.sleep(between(0.75 * leaseMs, 1.25 * leaseMs));
    writer.process.signal("SIGCONT");
  },

  /** One more than is wanted, outside the balancer. It is given shards, and leaves while more are on their way. */
  async "replica-came-and-went"({ rig, writer, between }) {
    await using added = new Replica(writer.databaseUrl, { ...rig.settings, TABWATCH_TAKEOVER: "1" });
    await added.untilHealth("ready");
    await Bun.sleep(between(0, 2000));
    await (between(0, 1) < 0.5 ? drain : kill)(added);
  },

  "set-to-one-writer": (scene) => gatherAndSpread(scene, async () => {}),

  async "frozen-in-gather"(scene) {
    await gatherAndSpread(scene, async () => {
      scene.writer.process.signal("SIGSTOP");
      await untilGathered(scene.rig);
      scene.writer.process.signal("SIGCONT");
    });
  },

  /** It is frozen first, since a gather would otherwise be over before the kill. */
  async "killed-in-gather"(scene) {
    const { rig, writer } = scene;
    await gatherAndSpread(scene, async () => {
      writer.process.signal("SIGSTOP");
      await rig.untilHolders("the gather", (found) => found.size === 1 || found.values().some((holder) => !holder));
      await replace(rig, writer, kill, 0);
    });
  },
} satisfies Faults;

export const faults = { ...anyWriters, ...oneWriter, ...severalWriters };

export type FaultKind = keyof typeof faults;
export const faultKindsFor = (writers: number) =>
  Object.keys({ ...anyWriters, ...(writers > 1 ? severalWriters : oneWriter) }) as FaultKind[];
