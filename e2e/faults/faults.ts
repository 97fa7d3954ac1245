// Each fault breaks a whole rig, and then mends what an operator would.
import { drainMs, leaseMs } from "@tabwatch/protocol";
import type { Replica } from "../support/replica.ts";
import { until } from "../support/wait.ts";
import type { Rig } from "./rig.ts";

export type Scene = {
  rig: Rig;
  writer: Replica;
  standby: Replica;
  /** A seeded number in this range. */
  between(least: number, most: number): number;
};

async function drain(replica: Replica) {
  const code = await Promise.race([replica.stop(), Bun.sleep(drainMs).then(() => "nothing")]);
  if (code !== 0) throw new Error(`A drain must exit with 0 within ${drainMs} ms, and gave ${code}`);
}

async function replace(replica: Replica, end: (replica: Replica) => Promise<unknown>, afterMs: number) {
  await end(replica);
  await Bun.sleep(afterMs);
  replica.start();
}

const kill = (replica: Replica) => replica.stop("SIGKILL");

function untilSuccessor({ rig, writer }: Scene) {
  const others = rig.replicas.filter((replica) => replica !== writer);
  return until("a standby to take over", async () =>
    (await Promise.all(others.map((replica) => replica.health()))).includes("ready"),
  );
}

/** From far shorter than the lease to well past it. */
const outage = ({ between }: Scene) => Bun.sleep(between(0, 1.5 * leaseMs));

export const faults = {
  "writer-drained": ({ writer, between }) => replace(writer, drain, between(0, 500)),
  "standby-drained": ({ standby, between }) => replace(standby, drain, between(0, 500)),
  "writer-killed": ({ writer, between }) => replace(writer, kill, between(0, 1000)),
  "standby-killed": ({ standby, between }) => replace(standby, kill, between(0, 1000)),

  async "writer-frozen"(scene) {
    scene.writer.process.signal("SIGSTOP");
    await untilSuccessor(scene);
    await Bun.sleep(scene.between(0, 2000));
    scene.writer.process.signal("SIGCONT");
  },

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
    await replace(writer, kill, 0);
  },
} satisfies Record<string, (scene: Scene) => Promise<void>>;

export type FaultKind = keyof typeof faults;
export const faultKinds = Object.keys(faults) as FaultKind[];
