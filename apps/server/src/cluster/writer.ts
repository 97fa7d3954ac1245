// Makes this process the writer when it can be, and a standby when it cannot.

import { hostname } from "node:os";
import type { AbsenceRecord, Effect } from "@tabwatch/presence";
import { leaseRenewMs, leaseTrustMs, returnMs, silentSocketMs, standbyPollMs } from "@tabwatch/protocol";
import { log, Outage } from "../base/log.ts";
import type { Metrics } from "../base/metrics.ts";
import { Notifier } from "../base/notifier.ts";
import type { Config } from "../config.ts";
import { Database, DatabaseError } from "../db/database.ts";
import { Engine } from "../engine/engine.ts";
import { writeTimeoutMs } from "../engine/journal.ts";
import { recallLive } from "../engine/recall.ts";
import { Candidacy } from "./candidacy.ts";
import { Lease, type LeaseState } from "./lease.ts";

const flushMs = 2000;

export type WriterHooks = {
  carryOut(effect: Effect): void;
  /** Closes every tab's socket with 1012. */
  closeSockets(): Promise<void>;
  /** The journal is committed up to here, by this process or another. */
  journalAt(seq: number): void;
  /** What this standby has read of the lease, or null once it has taken it. */
  leaseSeen(lease: LeaseState | null): void;
};

type Tenure = {
  fence: number;
  seq: number;
  trustedUntil: number;
  former: LeaseState;
  away: AbsenceRecord | null;
  /** The journal was shorter than this process had known it. */
  lostWrites: boolean;
  engine: Engine | null;
};

const gapReasons = {
  unclean: "The former writer did not hand over, so what it saw last and had not acknowledged may be lost.",
  lostWrites: "The database has lost writes that it had acknowledged, as in a failover to a replica that lagged.",
};

export class Writer {
  readonly #wake = new Notifier();
  readonly id = `${hostname()}:${process.pid}:${crypto.randomUUID().slice(0, 8)}`;
  readonly #candidacy = new Candidacy(this.id);
  readonly #outage = new Outage("The database");
  readonly #databases;
  readonly #lease;
  #tenure: Tenure | null = null;
  /** The furthest that this process has known the journal to reach. */
  #reachedSeq = 0;
  #wantsHandover;
  #becameWriter = () => {};
  #hasLooked = false;
  #stopping = false;
  #resigning: Promise<void> | null = null;
  #running = Promise.resolve();
  /** Rings whenever who writes may have changed. */
  readonly changed = new Notifier();

  constructor(
    url: string,
    private readonly config: Pick<Config, "takeover" | "advertiseUrl" | "maxTabs">,
    private readonly hooks: WriterHooks,
    private readonly metrics: Metrics,
  ) {
    // A writer whose session ends looks dead to the standbys, so it renews at once.
    const onClose = () => this.#tenure && this.#wake.notify();
    this.#databases = {
      lease: new Database(url, { connections: 1, timeoutMs: 2 * leaseRenewMs, onClose }),
      journalDatabase: new Database(url, { connections: 1, timeoutMs: writeTimeoutMs }),
      recallDatabase: new Database(url, { connections: 1, timeoutMs: 3000 }),
    };
    this.#lease = new Lease(this.#databases.lease, this.id, config.advertiseUrl);
    this.#wantsHandover = config.takeover;
  }

  /** It takes evidence even while it is not `ready`. */
  get engine() {
    return this.#tenure?.engine ?? null;
  }

  /** Its fencing number, while it is the ready writer. */
  get readyFence() {
    return this.#tenure?.engine?.ready ? this.#tenure.fence : null;
  }

  /** It has yet to look at the lease, or has taken it and is recovering. */
  get settling() {
    return this.#tenure ? this.#tenure.engine === null : !this.#hasLooked;
  }

  get databaseAway() {
    return this.#outage.failing;
  }

  prepare() {
    return this.#lease.create();
  }

  start(becameWriter: () => void) {
    this.#becameWriter = becameWriter;
    this.#running = this.#run();
  }

  async #run() {
    while (!this.#stopping) {
      let pauseMs = standbyPollMs;
      try {
        if (this.#tenure) await this.#renew(this.#tenure);
        else await this.#contend();
        this.#outage.end();
        if (this.#tenure) pauseMs = leaseRenewMs;
      } catch (error) {
        if (!(error instanceof DatabaseError)) throw error;
        if (!this.#stopping) this.#outage.fail(error);
        this.#candidacy.databaseFailed();
      }
      this.#hasLooked = true;
      this.changed.notify();
      if (!this.#stopping) await this.#wake.wait(pauseMs);
    }
  }

  #journalAt(seq: number) {
    this.#reachedSeq = Math.max(this.#reachedSeq, seq);
    this.hooks.journalAt(seq);
  }

  async #contend() {
    const lease = await this.#lease.read();
    this.hooks.leaseSeen(lease);
    this.#journalAt(lease.seq);
    if (this.#stopping) return;
    if (this.#candidacy.shouldTake(lease, performance.now())) {
      const askedAt = performance.now();
      const taken = await this.#lease.take(lease, this.#reachedSeq);
      if (!taken) return;
      this.#wantsHandover = false;
      this.hooks.leaseSeen(null);
      const lostWrites = lease.seq < this.#reachedSeq;
      this.#tenure = { ...taken, trustedUntil: askedAt + leaseTrustMs, former: lease, lostWrites, engine: null };
      // Renewals go on meanwhile, however long it takes.
      void this.#recover(this.#tenure);
      return;
    }
    // Whoever takes the lease clears the request, so it is made again until this process has had its turn.
    if (this.#wantsHandover && lease.holder !== null && lease.handoverTo === null) await this.#lease.askForHandover();
  }

  async #recover(tenure: Tenure) {
    const records = await recallLive(this.#databases.recallDatabase).catch((error) => {
      if (error instanceof DatabaseError) return error;
      throw error;
    });
    if (this.#tenure !== tenure || this.#stopping) return;
    if (records instanceof DatabaseError) return this.#abandon(tenure, `recovery failed (${records.message})`);

    const { carryOut } = this.hooks;
    const committed = (seq: number) => this.#journalAt(seq);
    const broken = (why: string) => this.#abandon(tenure, why);
    const parts = {
      ...this.#databases,
      maxTabs: this.config.maxTabs,
      metrics: this.metrics,
      carryOut,
      committed,
      broken,
    };
    const engine = new Engine(parts, tenure, tenure.trustedUntil);
    const { former, fence, lostWrites } = tenure;
    const clean = former.holder === null && !lostWrites;
    // A frozen writer keeps its sockets open, and a tab that does not lead takes a while to find that out.
    const mayHoldSockets = former.holder !== null && !former.orphaned && former.holder !== this.id;
    // Release 0.1.0 notes no time away.
    const away = tenure.away ?? { absences: [], servedUntil: Date.parse(former.renewedAt) };
    engine.step((presence, now) => {
      presence.note("writer-changed", { fence, writer: this.id, clean }, now);
      presence.recover({ ...records, away }, now, returnMs + (mayHoldSockets ? silentSocketMs : 0));
      if (!clean) {
        const because = gapReasons[lostWrites ? "lostWrites" : "unclean"];
        presence.gap({ since: new Date(former.renewedAt).toISOString(), because }, now);
      }
    });
    tenure.engine = engine;
    this.#becameWriter();
    const tabs = records.tabs.length;
    log.info(`This process is the writer (fence ${fence}, ${tabs} tabs restored).`, { fence, tabs, clean });
    this.changed.notify();
  }

  async #renew(tenure: Tenure) {
    // Counted from before the query, so that a slow answer cannot stretch the lease.
    const askedAt = performance.now();
    const { renewed, lostWrites, handoverTo } = await this.#lease.renew(
      tenure.fence,
      tenure.engine?.committedBatch ?? 0,
      tenure.engine?.away,
    );
    if (this.#tenure !== tenure) return;
    if (lostWrites) return this.#abandon(tenure, "the database has lost writes that it had acknowledged");
    if (!renewed) return this.#abandon(tenure, "another process has taken the lease");
    tenure.trustedUntil = askedAt + leaseTrustMs;
    if (tenure.engine) {
      // A lapse that no tick has seen yet must still reach the core.
      tenure.engine.tell(() => {});
      tenure.engine.trustedUntil = tenure.trustedUntil;
    }
    if (handoverTo === null) return;
    log.info(`Handing the lease over to ${handoverTo}.`, { fence: tenure.fence, to: handoverTo });
    await this.#resign(tenure);
  }

  #abandon(tenure: Tenure, why: string) {
    if (this.#tenure !== tenure) return;
    log.warn(`No longer the writer: ${why}.`, { fence: tenure.fence, reason: why });
    this.#tenure = null;
    tenure.engine?.close();
    void this.hooks.closeSockets();
  }

  #resign(tenure: Tenure) {
    this.#resigning ??= (async () => {
      tenure.engine?.stopDeciding();
      await this.hooks.closeSockets();
      tenure.engine?.tell((presence, now) => presence.saveSamples(now));
      const flushed = (await tenure.engine?.flush(flushMs)) ?? tenure.former.holder === null;
      tenure.engine?.close();
      if (this.#tenure === tenure) this.#tenure = null;
      // A lease that is not released tells the next writer to journal a gap.
      if (flushed)
        await this.#lease.release(tenure.fence, tenure.engine?.away).catch((error: Error) => this.#outage.fail(error));
      this.#resigning = null;
    })();
    return this.#resigning;
  }

  async stop() {
    this.#stopping = true;
    this.#wake.notify();
    // A standby may be taking the lease at this moment, and must then give it back.
    if (!this.#tenure) await Promise.race([this.#running, Bun.sleep(leaseRenewMs)]);
    await (this.#tenure ? this.#resign(this.#tenure) : this.#resigning);
    await Promise.all(Object.values(this.#databases).map((database) => database.close()));
  }
}
