// One process's part while the rooms are spread: which shards it lets go of, which it takes, and when it has left.
import { leaseMs, leaveMs } from "@tabwatch/protocol";
import type { Candidacy } from "./candidacy.ts";
import type { ClusterState, LeaseState } from "./lease.ts";
import { awaitsCrowd, chooseWriters, isServed, nextMove, place } from "./placement.ts";
import type { Tenures, TenuresParts } from "./tenures.ts";

export class Sharing {
  /** No shard is moving or about to, and another process coordinates. */
  atRest = false;
  #hasSuccessors = false;
  /** When it last saw every shard served. */
  #wholeAt = -Infinity;
  #leftBy: number | null = null;

  constructor(
    private readonly parts: Pick<TenuresParts, "id" | "clock" | "log">,
    private readonly tenures: Tenures,
    private readonly candidacy: Candidacy,
  ) {}

  get leaving() {
    return this.#leftBy !== null;
  }

  /** Lets go of one shard that is placed elsewhere. Returns the free ones that it should take. */
  follow(state: ClusterState, wanted: number) {
    const { id, clock } = this.parts;
    const { writer, shards, members } = state;
    const now = clock.now();
    const holders = shards.map((lease) => (isServed(lease) ? lease.holder : null));
    const placed = place(holders, chooseWriters(members, wanted));
    const others = members.flatMap((member) => (member.available && member.id !== id ? member.id : []));
    this.#hasSuccessors = others.length > 0;
    if (shards.every(isServed)) this.#wholeAt = now;

    const coordinator = this.tenures.get("none");
    const asker = others.find((other) => other === writer.handoverTo);
    if (coordinator?.mayResign && asker) void this.tenures.handOver(coordinator, asker);
    else if (coordinator && this.leaving && this.#hasSuccessors) void this.tenures.resign(coordinator);
    // The coordinator's look is also how its feed learns of the others' commits.
    this.atRest = !coordinator && isServed(writer) && placed.every((owner, shard) => owner === holders[shard]);

    const moving = nextMove(state, placed);
    if (moving) this.#letGo(moving, placed[moving.rooms as number] as string);

    const shouldTake = (lease: LeaseState, shard: number) =>
      !this.tenures.has(shard) && this.candidacy.shouldTakeShard(lease, placed[shard], now);
    return this.leaving ? [] : shards.filter(shouldTake);
  }

  #letGo({ rooms }: LeaseState, to: string) {
    const tenure = this.tenures.get(rooms);
    if (!tenure?.mayResign || this.tenures.resigning.length > 0) return;
    this.parts.log.info(`Moving shard ${rooms} to ${to}.`, { fence: tenure.fence, to });
    void this.tenures.resign(tenure);
  }

  /** Whether a crowd has come or gone since its leases last said. Moves go by what they say. */
  hasNewsOfCrowd({ shards }: ClusterState) {
    const own = shards.filter(({ rooms }) => this.tenures.has(rooms));
    const counted = own.map(({ rooms, returningTabs }) => ({
      returningTabs: this.tenures.get(rooms)?.returningTabs ?? returningTabs,
    }));
    return awaitsCrowd(own) !== awaitsCrowd(counted);
  }

  /** The rooms are being gathered, so nobody will take a shard. */
  end() {
    this.#hasSuccessors = false;
  }

  leave() {
    const { clock, log } = this.parts;
    this.#leftBy = clock.now() + leaveMs;
    if (this.leaveWaitMs > 0) log.info(`Handing its leases to other replicas, for up to ${leaveMs / 1000} s.`);
  }

  /** How much longer a process that is leaving should wait for its moves. They are stuck while a shard has no owner. */
  get leaveWaitMs() {
    if (this.#leftBy === null || !this.#hasSuccessors || this.tenures.size === 0) return 0;
    return Math.min(this.#leftBy, this.#wholeAt + leaseMs) - this.parts.clock.now();
  }
}
