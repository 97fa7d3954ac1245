import { log } from "../../base/log.ts";
import type { Writer } from "../../cluster/writer.ts";
import { Database, DatabaseError } from "../../db/database.ts";
import type { Feed } from "../events/feed.ts";
import { Outbox } from "./outbox.ts";
import { WebhookSender } from "./sender.ts";

const recheckMs = 1000;
/** Each webhook adds this to the rest of all, so that together they look for news at a bounded rate. */
const restEachMs = 10;
const leastRestMs = 50;

/** Keeps one sender at work for each webhook while this process is the ready writer. */
export class Dispatcher {
  /** One connection of its own, so that neither the journal nor the API ever queues behind it. */
  readonly #database: Database;
  readonly #senders = new Map<string, WebhookSender>();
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
      await this.writer.changed.wait(recheckMs);
    }
  }

  get #fence() {
    return this.#stopping ? null : this.writer.readyFence;
  }

  /** Over all webhooks, from memory. */
  get totals() {
    const senders = this.#fence === null ? [] : [...this.#senders.values()];
    const now = Date.now();
    return {
      failing: senders.filter(({ failing }) => failing).length,
      backlog: senders.reduce((sum, { backlog }) => sum + backlog, 0),
      lagMs: Math.max(0, ...senders.map(({ waitingStamp }) => now - (waitingStamp ?? now))),
    };
  }

  /** So that no sender starts from a row that is about to change. */
  #inTurn(work: () => Promise<void>) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** Changes a webhook's progress while no sender works on it. */
  amend(id: string, change: () => Promise<void>) {
    return this.#inTurn(async () => {
      const sender = this.#senders.get(id);
      await sender?.stop();
      await sender?.done;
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
      restMs: () => Math.max(leastRestMs, restEachMs * this.#senders.size),
      attempted: (delivered: boolean) => void this.attempts[delivered ? "delivered" : "failed"]++,
    };
    try {
      for (const webhook of await outbox.webhooksBut([...this.#senders.keys()])) {
        if (this.#senders.has(webhook.id)) continue;
        const sender = new WebhookSender(webhook, parts);
        this.#senders.set(webhook.id, sender);
        void sender.done.then(() => this.#senders.delete(webhook.id));
      }
    } catch (error) {
      if (!(error instanceof DatabaseError && error.passing)) log.bug("the webhooks", error);
    }
  }

  async removed(id: string) {
    await this.#senders.get(id)?.stop();
  }

  async #stopAll() {
    await Promise.all(this.#senders.values().map((sender) => sender.stop()));
  }

  async stop() {
    this.#stopping = true;
    await this.#stopAll();
    await this.#database.close();
  }
}
