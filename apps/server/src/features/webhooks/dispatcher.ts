import { log } from "../../base/log.ts";
import type { Writer } from "../../cluster/writer.ts";
import { Database, DatabaseError } from "../../db/database.ts";
import type { Feed } from "../events/feed.ts";
import { Outbox } from "./outbox.ts";
import { Courier } from "./sender.ts";

const recheckMs = 1000;
/** Each webhook adds this to the rest of all, so that together they look for news at a bounded rate. */
const restEachMs = 10;
const leastRestMs = 50;

/** Keeps one courier at work for each webhook while this process is the ready writer. */
export class Dispatcher {
  /** One connection of its own, so that neither the journal nor the API ever queues behind it. */
  readonly #database: Database;
  readonly #couriers = new Map<string, Courier>();
  #stopping = false;
  #turn: Promise<unknown> = Promise.resolve();
  /** By this process. */
  readonly attempts = { delivered: 0, failed: 0 };

  constructor(
    url: string,
    private readonly writer: Writer,
    private readonly feed: Feed,
    /** What a confined webhook may reach besides public addresses. */
    readonly networks: string[],
  ) {
    this.#database = new Database(url, { connections: 1, timeoutMs: 5000 });
  }

  async run() {
    while (!this.#stopping) {
      await this.refresh();
      await this.writer.news.wait(recheckMs);
    }
  }

  get #fence() {
    return this.#stopping ? null : this.writer.readyFence;
  }

  /** Over all webhooks, from memory. */
  get totals() {
    const couriers = this.#fence === null ? [] : [...this.#couriers.values()];
    const now = Date.now();
    return {
      failing: couriers.filter(({ failing }) => failing).length,
      backlog: couriers.reduce((sum, { backlog }) => sum + backlog, 0),
      lagMs: Math.max(0, ...couriers.map(({ waitingStamp }) => now - (waitingStamp ?? now))),
    };
  }

  /** So that no courier starts from a row that is about to change. */
  #inTurn(work: () => Promise<void>) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** Changes a webhook's progress while no courier works on it. */
  amend(id: string, change: () => Promise<void>) {
    return this.#inTurn(async () => {
      const courier = this.#couriers.get(id);
      await courier?.stop();
      await courier?.done;
      await change().finally(() => this.#startMissing());
    });
  }

  refresh() {
    return this.#inTurn(() => this.#startMissing());
  }

  async #startMissing() {
    const fence = this.#fence;
    if (fence === null) return this.#stopAll();
    const outbox = new Outbox(this.#database, fence);
    const parts = {
      outbox,
      networks: this.networks,
      feed: this.feed,
      mayDeliver: () => this.#fence === fence,
      restMs: () => Math.max(leastRestMs, restEachMs * this.#couriers.size),
      attempted: (delivered: boolean) => void this.attempts[delivered ? "delivered" : "failed"]++,
    };
    try {
      for (const webhook of await outbox.webhooksBut([...this.#couriers.keys()])) {
        if (this.#couriers.has(webhook.id)) continue;
        const courier = new Courier(webhook, parts);
        this.#couriers.set(webhook.id, courier);
        void courier.done.then(() => this.#couriers.delete(webhook.id));
      }
    } catch (error) {
      if (!(error instanceof DatabaseError && error.passing)) log.bug("the webhooks", error);
    }
  }

  async removed(id: string) {
    await this.#couriers.get(id)?.stop();
  }

  async #stopAll() {
    await Promise.all(this.#couriers.values().map((courier) => courier.stop()));
  }

  async stop() {
    this.#stopping = true;
    await this.#stopAll();
    await this.#database.close();
  }
}
