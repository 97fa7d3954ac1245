// Webhooks send the journal's events to users' URLs: in order, signed, and at least once.
//
//   routes.ts, manage.ts  Create, list, resume and remove webhooks.
//   dispatcher.ts         Starts and stops the senders, one for each webhook, on the ready writer.
//   sender.ts             One webhook's loop: take the next event, send it, and then save the progress or back off.
//   queue.ts              Finds that event in the journal, and saves the progress. Events are not copied.
//   endpoint.ts           Signs and sends one request, to addresses that `destination.ts` allows.
import { log } from "../../base/log.ts";
import type { Writer } from "../../cluster/writer.ts";
import { Database, DatabaseError, type DatabaseSource } from "../../db/database.ts";
import type { Feed } from "../events/feed.ts";
import { DeliveryQueue } from "./queue.ts";
import { WebhookSender } from "./sender.ts";

const recheckMs = 1000;
/** Idle senders wait longer the more of them there are, so that together they query the journal at a bounded rate. */
const idleMsPerWebhook = 10;
const leastIdleMs = 50;

/** Runs one sender for each webhook while this process is the ready writer. */
export class Dispatcher {
  /** One connection of its own, so that neither the journal nor the API ever queues behind it. */
  readonly #database: Database;
  readonly #senders = new Map<string, WebhookSender>();
  #stopping = false;
  #lastChange: Promise<unknown> = Promise.resolve();
  /** The deliveries that this process has tried. */
  readonly attempts = { delivered: 0, failed: 0 };

  constructor(
    source: DatabaseSource,
    private readonly writer: Writer,
    private readonly feed: Feed,
    /** What a confined webhook may reach besides public addresses. */
    readonly networks: string[],
  ) {
    this.#database = new Database(source, { connections: 1, timeoutMs: 5000 });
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
  #oneAtATime(work: () => Promise<void>) {
    const done = this.#lastChange.then(work);
    this.#lastChange = done.catch(() => {});
    return done;
  }

  /** Changes a webhook's progress while no sender works on it. */
  amend(id: string, change: () => Promise<void>) {
    return this.#oneAtATime(async () => {
      const sender = this.#senders.get(id);
      await sender?.stop();
      await sender?.done;
      await change().finally(() => this.#startMissing());
    });
  }

  refresh() {
    return this.#oneAtATime(() => this.#startMissing());
  }

  async #startMissing() {
    const fence = this.#fence;
    if (fence === null) return this.#stopAll();
    const queue = new DeliveryQueue(this.#database, fence);
    const options = {
      queue,
      networks: this.networks,
      feed: this.feed,
      mayDeliver: () => this.#fence === fence,
      idleMs: () => Math.max(leastIdleMs, idleMsPerWebhook * this.#senders.size),
      attempted: (delivered: boolean) => void this.attempts[delivered ? "delivered" : "failed"]++,
    };
    try {
      for (const webhook of await queue.webhooksExcept([...this.#senders.keys()])) {
        if (this.#senders.has(webhook.id)) continue;
        const sender = new WebhookSender(webhook, options);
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
