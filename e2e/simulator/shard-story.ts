// A story of processes and leases alone. Faults strike, things settle, and then single changes must cost no more than they need to.
import { leaseMs, membershipRenewMs, shardCount } from "@tabwatch/protocol";
import { allShards } from "@tabwatch/server/db/shards";
import { fail, Stage } from "./base/stage.ts";
import { ShardChecks } from "./checks/shards.ts";
import type { Process } from "./server/process.ts";
import { SeveralWriters } from "./server/several-writers.ts";

const lookMs = 50;
const mostProcesses = 5;
/** A member's row and a lease expire, and then every shard moves. */
const settleMs = 3 * membershipRenewMs + leaseMs + shardCount * 1000;
const failoverMs = 2000;

const evenShares = (writers: number) => Array.from({ length: writers }, () => shardCount / writers);

class ShardStory {
  readonly #cluster: SeveralWriters;
  readonly #checks: ShardChecks;

  constructor(private readonly stage: Stage) {
    this.#cluster = new SeveralWriters(
      stage,
      { decided() {}, committed: ({ events }) => this.#checks.committed(events) },
      [],
    );
    this.#checks = new ShardChecks(stage, this.#cluster);
  }

  #pass(ms: number, eachLook?: () => void) {
    const { stage } = this;
    for (let leftMs = ms; leftMs > 0; leftMs -= lookMs) {
      stage.clock.runUntil(stage.clock.now + Math.min(leftMs, lookMs), () => stage.throwIfFailed());
      this.#checks.look();
      eachLook?.();
    }
  }

  #start() {
    const { dice } = this.stage;
    this.#cluster.start({ writers: dice.pick([1, 2, 2, 3, 3, 4, 4, 4]), takeover: dice.chance(0.4) });
  }

  #strike() {
    const { stage } = this;
    const cluster = this.#cluster;
    const { processes } = cluster;
    if (processes.length === 0) return;
    const process = stage.dice.pick(processes);
    const forMs = stage.dice.scale(100, 15_000);
    const start = () => processes.length < mostProcesses && this.#start();
    const [name, fault] = stage.dice.pick<[string, () => unknown]>([
      ["ANOTHER STARTS", start],
      ["ANOTHER STARTS", start],
      ["ANOTHER STARTS", start],
      ["STOP", () => cluster.end(process, true)],
      ["KILL", () => cluster.end(process, false)],
      ["FREEZE", () => cluster.stall(process, forMs)],
      ["SESSION CUT", () => cluster.cut(process, "leaseSessionCut", forMs)],
      ["CUT OFF", () => cluster.cut(process, "cutOff", forMs)],
      ["DATABASE AWAY", () => cluster.loseDatabase(forMs)],
    ]);
    stage.tell(`${name} (${process.id}, ${forMs} ms)`);
    this.#checks.mark();
    fault();
  }

  get #wanted() {
    return Math.min(...this.#cluster.processes.map(({ settings }) => settings.writers ?? 1));
  }

  /** Whether the right number of processes serve even shares, and one of them does what is in no room. */
  get #isSettled() {
    const { processes, database } = this.#cluster;
    const { members } = database.leases.read();
    const wanted = this.#wanted;
    return (
      members.length === processes.length &&
      processes.every(({ stopping }) => !stopping) &&
      database.store.spread === wanted > 1 &&
      processes.filter(({ writer }) => writer.engine?.ready).length === 1 &&
      `${this.#checks.shares}` === `${evenShares(Math.min(wanted, processes.length))}`
    );
  }

  /** It must come to rest in time, and stay so for longer than any of its own timers runs. */
  #settle(eachLook?: () => void) {
    const { clock } = this.stage;
    const checks = this.#checks;
    const dueAt = Math.max(clock.now, this.#cluster.faultUntil) + settleMs;
    let [restsSince, changes] = [clock.now, checks.changes.length];
    while (clock.now < Math.max(restsSince, this.#cluster.faultUntil) + leaseMs) {
      this.#pass(4 * lookMs, eachLook);
      if (this.#isSettled && changes === checks.changes.length) continue;
      [restsSince, changes] = [clock.now, checks.changes.length];
      if (clock.now > dueAt) fail(`shards that do not come to rest: the shares are ${checks.shares}`);
    }
    checks.audit(lookMs);
  }

  /** One process starts, stops or is killed while all is calm. */
  #change() {
    const { clock, dice } = this.stage;
    const [cluster, checks] = [this.#cluster, this.#checks];
    const { processes, database } = cluster;
    const starts = processes.length === 1 || (processes.length < mostProcesses && dice.chance(0.4));
    const how = starts ? "start" : dice.pick(["stop", "kill"]);
    const chosen = dice.pick(processes);
    const ownersNow = () => checks.owners.map((owner) => owner?.process);
    const before = { owners: ownersNow(), wanted: this.#wanted, at: clock.now };
    const lost = allShards.filter((shard) => how === "kill" && before.owners[shard] === chosen);
    checks.gaps.length = checks.changes.length = 0;
    checks.mark();
    if (starts) this.#start();
    else cluster.end(chosen, how === "stop");
    const staysSpread = before.wanted > 1 && Math.min(...this.#settingsWithout(starts ? null : chosen)) > 1;

    let orphans = lost;
    this.#settle(() => {
      const unserved = allShards.filter((shard) => !checks.owners[shard]);
      orphans = orphans.filter((shard) => unserved.includes(shard));
      if (orphans.length > 0 && clock.now > before.at + failoverMs) fail(`a slow failover: of shards ${orphans}`);
      const moving = database.leases.read().shards.filter(({ holder }) => holder === null);
      if (staysSpread && moving.length > 1) fail(`shards that move together: ${moving.map(({ rooms }) => rooms)}`);
    });

    const gaps = checks.gaps.flatMap((rooms) => (rooms === "all" ? allShards : (rooms as number)));
    if (`${gaps.toSorted((a, b) => a - b)}` !== `${lost}`) fail(`gaps that do not fit a ${how}: in shards ${gaps}`);
    const after = ownersNow();
    const share = (owners: unknown[], process: unknown) => owners.filter((owner) => owner === process).length;
    const needed = [...new Set(after)].reduce(
      (sum, one) => sum + Math.max(0, share(after, one) - share(before.owners, one)),
      0,
    );
    if (staysSpread && before.wanted === this.#wanted && checks.changes.length > needed)
      fail(`needless moves after a ${how}: ${checks.changes.length}, where ${needed} would do`);
  }

  #settingsWithout(ended: Process | null) {
    return this.#cluster.processes.flatMap((process) => (process === ended ? [] : (process.settings.writers ?? 1)));
  }

  play() {
    const { dice } = this.stage;
    for (let left = dice.between(3, 10); left > 0; left--) {
      this.#pass(dice.chance(0.5) ? dice.scale(1, 5000) : dice.between(0, 3000));
      this.#strike();
    }
    this.#settle();
    for (let left = 2; left > 0; left--) this.#change();
  }
}

/** `failure` is null, or says what went wrong and what led to it. */
export function simulateShards(seed: number) {
  const stage = new Stage(seed);
  try {
    new ShardStory(stage).play();
    return { failure: null };
  } catch (error) {
    return { failure: stage.describe(error, "--leases") };
  }
}
