// The cluster is the set of server processes that share a database. By default one holds the lease of all rooms and is
// the writer, and the others are standbys. With several writers the rooms are spread over shards, each with a lease.
// `Writer` decides which leases this process should take, and which it should let go.
//
// - lease.ts is what it needs of the leases, and postgres-leases.ts implements that.
// - candidacy.ts decides when to try for a lease, and placement.ts who should own each shard.
// - sharing.ts moves this process's shards to where they are placed.
// - tenures.ts takes, renews and releases them, and tenure.ts runs an engine for as long as one is held.
// - lost-writes.ts notices that the database has gone back.
// - directory.ts knows where the other holders are, and owners.ts asks them.
// - catch-up.ts has each shard read what the coordinator stores for all.
// - open-writer.ts builds a `Writer` on PostgreSQL.
// - membership.ts lists the processes that run.
import { leaseRenewMs, restingPollMs, standbyPollMs, withTimeout } from "@tabwatch/protocol";
import { laterOn } from "../base/clock.ts";
import { Outage } from "../base/log.ts";
import { Notifier } from "../base/notifier.ts";
import { DatabaseError } from "../db/failures.ts";
import type { Rooms } from "../db/shards.ts";
import type { Engine } from "../engine/engine.ts";
import { Siblings } from "../engine/siblings.ts";
import { Candidacy } from "./candidacy.ts";
import { Directory } from "./directory.ts";
import { type ClusterState, type LeaseState, type Member, mayBeFrozen } from "./lease.ts";
import { wantedWriters } from "./placement.ts";
import { Sharing } from "./sharing.ts";
import type { Tenure } from "./tenure.ts";
import { Tenures, type TenuresParts } from "./tenures.ts";

export type WriterParts = Pick<
  TenuresParts,
  "id" | "clock" | "log" | "metrics" | "checkArgs" | "leases" | "storeOf"
> & {
  siblings?: Siblings;
  /** Closes the leases' and the stores' connections. */
  close(): Promise<unknown>;
};

export type WriterOptions = {
  /** Whether to ask a running writer to hand the lease over. */
  takeover: boolean;
  /** How many processes should share the rooms. */
  writers: number;
  advertiseUrl: string | null;
  maxTabs: number;
};

export type WriterHooks = Pick<TenuresParts, "carryOut" | "closeSockets" | "journalAt">;

export type WriterListener = { engineStarted?(engine: Engine): void; outboxFilled?(): void };

export class Writer {
  readonly id: string;
  readonly directory: Directory;
  readonly #wake: Notifier;
  readonly #candidacy: Candidacy;
  readonly #outage: Outage;
  readonly #tenures: Tenures;
  readonly #sharing: Sharing;
  #renewAt = -Infinity;
  #warnedOf: string | undefined;
  #wantsHandover;
  #listener: WriterListener = {};
  #hasLooked = false;
  #regrouping = false;
  #stopping = false;
  #running = Promise.resolve();
  /** Notified whenever who writes may have changed. */
  readonly changed: Notifier;
  /** Notified when this process has committed rows to `incident_queue`. */
  readonly incidentsQueued = new Notifier();

  constructor(
    private readonly parts: WriterParts,
    private readonly options: WriterOptions,
    hooks: WriterHooks,
  ) {
    this.id = parts.id;
    this.directory = new Directory({ id: parts.id, advertiseUrl: options.advertiseUrl }, parts.log);
    this.changed = new Notifier(parts.clock);
    this.#wake = new Notifier(parts.clock);
    this.#candidacy = new Candidacy(parts.id);
    this.#outage = new Outage("The database", parts.log);
    this.#tenures = new Tenures({
      ...parts,
      ...hooks,
      siblings: parts.siblings ?? new Siblings(parts.clock, options.maxTabs),
      outage: this.#outage,
      incidentsQueued: () => this.incidentsQueued.notify(),
      recovered: (engine) => {
        if (engine) this.#listener.engineStarted?.(engine);
        this.changed.notify();
      },
    });
    this.#sharing = new Sharing(parts, this.#tenures, this.#candidacy);
    this.#wantsHandover = options.takeover;
  }

  /** The engine for what is in no room: the one writer's, or the coordinator's. Any engine takes evidence while it is not `ready`. */
  get engine() {
    return this.engineOf("all") ?? this.engineOf("none");
  }

  engineOf(rooms: Rooms) {
    return this.#tenures.get(rooms)?.engine ?? null;
  }

  /** The engine that has this room, if it is here. */
  engineFor(room: string | null) {
    return this.engineOf(this.directory.roomsOf(room));
  }

  get engines() {
    return this.#tenures.all.flatMap(({ engine }) => engine ?? []);
  }

  /** An engine that has lost its database may have been succeeded, and two would count each tab twice. */
  get readyEngines() {
    return this.engines.filter(({ ready }) => ready);
  }

  /** The fencing number of `engine`, while that is ready. */
  get readyFence() {
    return this.engine?.ready ? this.engine.fence : null;
  }

  /** Whether it decides for any rooms. */
  get ready() {
    return this.engines.some(({ rooms, ready }) => rooms !== "none" && ready);
  }

  /** It has yet to look at the leases, or is about to run an engine. */
  get settling() {
    return !this.#hasLooked || this.#regrouping || this.#tenures.all.some(({ engine }) => !engine);
  }

  isRecovering(rooms: Rooms) {
    return !this.#hasLooked || this.#tenures.get(rooms)?.engine === null;
  }

  get stopping() {
    return this.#stopping;
  }

  get databaseAway() {
    return this.#outage.failing;
  }

  prepare() {
    return this.parts.leases.create();
  }

  start(listener: WriterListener = {}) {
    this.#listener = listener;
    this.#running = this.#run();
  }

  /** Renews its leases at once. */
  renewNow() {
    this.#renewAt = -Infinity;
    if (this.#tenures.size > 0) this.#wake.notify();
  }

  async #run() {
    while (!this.#stopping) {
      let pauseMs = standbyPollMs;
      this.#sharing.atRest = false;
      try {
        const [wasWriter, several] = [this.#tenures.has("all"), this.options.writers > 1];
        if (wasWriter || this.parts.clock.now() >= this.#renewAt) await this.#renew();
        if (!wasWriter || several) await this.#look();
        this.#outage.end();
        if (this.#tenures.has("all")) pauseMs = leaseRenewMs;
        else if (this.#sharing.atRest)
          pauseMs = Math.max(0, Math.min(restingPollMs, this.#renewAt - this.parts.clock.now()));
      } catch (error) {
        if (!(error instanceof DatabaseError)) throw error;
        if (!this.#stopping) this.#outage.fail(error);
        this.#candidacy.databaseFailed();
        this.#regrouping = false;
      }
      this.#hasLooked = true;
      this.changed.notify();
      if (!this.#stopping) await this.#wake.wait(pauseMs);
    }
  }

  async #renew() {
    const member = this.options.writers > 1 ? { available: !this.#sharing.leaving } : undefined;
    if (this.#tenures.size === 0 && !member) return;
    const askedAt = this.parts.clock.now();
    await this.#tenures.renew(member);
    this.#renewAt = askedAt + leaseRenewMs;
  }

  async #look() {
    const state = await this.#tenures.look();
    if (this.#stopping || !state) return;
    this.directory.follow(state);
    if (state.outbox && this.#tenures.size > 0) this.#listener.outboxFilled?.();
    this.#regrouping = false;
    const { writer, shards, members } = state;
    const wanted = wantedWriters(members, this.options.writers);
    this.#warnIfOverruled(members, wanted);
    for (const tenure of this.#tenures.all)
      if ((tenure.rooms === "all") === shards.length > 0)
        this.#tenures.abandon(tenure, "the rooms have been regrouped");

    if (!this.#tenures.has(writer.rooms) && !this.#sharing.leaving) await this.#contend(writer);
    const tenure = this.#tenures.get(writer.rooms);
    // After an outage, a replica that cannot take part may have yet to say so again.
    const spreads = tenure && wanted > 1 && !this.#candidacy.defers(this.parts.clock.now());
    if (shards.length > 0) await (wanted > 1 ? this.#share(state, wanted) : this.#gather(state));
    else if (spreads && tenure.mayResign) await this.#spread(tenure);
  }

  /** One replica that lacks the setting puts all rooms on one writer, and nothing else would tell which. */
  #warnIfOverruled(members: Member[], wanted: number) {
    const own = this.options.writers;
    const id = wanted < own ? members.find(({ writers }) => writers === wanted)?.id : undefined;
    if (id && id !== this.#warnedOf)
      this.parts.log.warn(
        `TABWATCH_WRITERS is ${own} here, but ${wanted} on the replica ${id}, and the lowest counts.`,
      );
    this.#warnedOf = id;
  }

  async #contend(lease: LeaseState) {
    if (this.#candidacy.shouldTake(lease, this.parts.clock.now())) return this.#take([lease]);
    // Whoever takes the lease clears the request, so it is made again until this process has had its turn.
    if (this.#wantsHandover && lease.holder !== null && lease.handoverTo === null)
      await this.parts.leases.askForHandover();
  }

  async #share(state: ClusterState, wanted: number) {
    const free = this.#sharing.follow(state, wanted);
    if (this.#sharing.hasNewsOfCrowd(state)) this.renewNow();
    if (free.length > 0 && !this.#stopping) await this.#take(free);
  }

  async #spread(tenure: Tenure) {
    this.parts.log.info("Spreading the rooms over shards.", { fence: tenure.fence });
    this.#regrouping = true;
    await this.#tenures.resign(tenure, (held) => this.parts.leases.spread(held));
  }

  /** Every process lets go of its shards. Once none is served, the coordinator makes one lease of them. */
  async #gather({ shards }: ClusterState) {
    this.#sharing.end();
    for (const tenure of this.#tenures.all)
      if (tenure.rooms !== "none" && tenure.mayResign) void this.#tenures.resign(tenure);
    const coordinator = this.#tenures.get("none");
    if (!coordinator) return;
    this.#regrouping = true;
    const isFree = (lease: LeaseState) => this.#candidacy.shouldTake(lease, this.parts.clock.now());
    if (this.#tenures.size > 1 || !coordinator.mayResign || shards.filter(isFree).length < shards.length) return;
    this.parts.log.info("Gathering the rooms for one writer.", { fence: coordinator.fence });
    const frozen = shards.some((lease) => mayBeFrozen(lease, this.id));
    await this.#tenures.resign(coordinator, ({ fence }) => this.parts.leases.gather(fence, shards, frozen));
  }

  async #take(leases: LeaseState[]) {
    for (const rooms of await this.#tenures.take(leases)) {
      if (typeof rooms !== "number") this.#wantsHandover = false;
      this.directory.taken(rooms);
    }
  }

  /** Before a stop, has its shards moved one at a time, for as long as others take them and time allows. */
  async leave() {
    if (!this.directory.spread) return;
    this.#sharing.leave();
    this.renewNow();
    while (this.#sharing.leaveWaitMs > 0) await this.changed.wait(this.#sharing.leaveWaitMs);
  }

  async stop() {
    this.#stopping = true;
    this.#wake.notify();
    const resignAll = () => {
      for (const tenure of this.#tenures.all) void this.#tenures.resign(tenure);
      return Promise.all(this.#tenures.resigning);
    };
    // It may be taking a lease at this moment, and must then give it back.
    const looked = this.#tenures.has("all")
      ? undefined
      : withTimeout(this.#running, leaseRenewMs, undefined, laterOn(this.parts.clock));
    await Promise.all([resignAll(), looked?.then(resignAll)]);
    await this.parts.close();
  }
}
