import { backoffMs, webhookFirstRetryMs, webhookLongestRetryMs, withTimeout } from "@tabwatch/protocol";
import { log } from "../../base/log.ts";
import { Notifier } from "../../base/notifier.ts";
import { DatabaseError } from "../../db/database.ts";
import type { Feed } from "../events/feed.ts";
import { reachOf } from "./destination.ts";
import { Endpoint } from "./endpoint.ts";
import { type DeliveryQueue, type Message, noFailures, type Progress, type Webhook } from "./queue.ts";

/** How long a request under way may take once its sender has to stop. Its event is otherwise sent again. */
const lastRequestMs = 1000;
const recheckMs = 500;
const recountMs = 5000;
const longestRetryAfterMs = 86_400_000;

const backoff = { firstMs: webhookFirstRetryMs, longestMs: webhookLongestRetryMs, jitter: 0.25 };
export const retryMs = (failures: number, chance = Math.random()) => backoffMs(failures - 1, backoff, () => chance);

/** Null if the header asks for no wait. */
export function retryAtOf(retryAfter: string | undefined, now: number) {
  const waitMs = /^\d+$/.test(retryAfter ?? "") ? Number(retryAfter) * 1000 : Date.parse(retryAfter ?? "") - now;
  return waitMs > 0 ? new Date(now + Math.min(waitMs, longestRetryAfterMs)) : null;
}

export type SenderOptions = {
  /** What a confined webhook may reach besides public addresses. */
  networks: string[];
  queue: DeliveryQueue;
  feed: Feed;
  /** Whether this process is still the ready writer, under the queue's fence. */
  mayDeliver(): boolean;
  /** The least time between two looks at the journal that find nothing. */
  idleMs(): number;
  attempted(delivered: boolean): void;
};

/** Delivers one webhook's events, one at a time, until it is removed or this process may not. */
export class WebhookSender {
  readonly #endpoint: Endpoint;
  readonly #stop = new Notifier();
  #progress: Progress;
  #saved = true;
  #stopped = false;
  #countedAt = -Infinity;
  /** As last counted, and at least 1 while an event is being delivered. */
  backlog = 0;
  /** When the event that is being delivered happened. */
  waitingStamp: number | null = null;
  readonly done: Promise<void>;

  constructor(
    private readonly webhook: Webhook,
    private readonly options: SenderOptions,
  ) {
    const { cursor, failures, lastError, paused, retryAt } = webhook;
    this.#progress = { cursor, failures, lastError, paused, retryAt };
    this.#endpoint = new Endpoint(webhook, reachOf(webhook, options.networks));
    this.done = this.#run()
      .catch((error) => log.bug("a webhook's delivery", error))
      .finally(() => this.#endpoint.abort());
  }

  async stop() {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#stop.notify();
    await withTimeout(this.done, lastRequestMs);
    this.#endpoint.abort();
  }

  get failing() {
    return this.#progress.failures > 0;
  }

  get #working() {
    return !this.#stopped && this.options.mayDeliver();
  }

  async #run() {
    while (this.#working) {
      try {
        await this.#deliverNext();
      } catch (error) {
        // The writer reports a database that is away.
        if (!(error instanceof DatabaseError && error.passing)) throw error;
        await this.#sleep(recheckMs);
      }
    }
  }

  async #deliverNext() {
    const { queue, feed, idleMs, attempted } = this.options;
    if (!this.#saved) await this.#save(this.#progress);
    // Read again for each attempt, so that what was erased meanwhile is not sent.
    const found = await queue.next(this.webhook, this.#progress.cursor);
    if (!found) {
      this.#stopped = true;
      return;
    }
    const { message, cursor, more } = found;
    await this.#measure(message, cursor);
    if (!this.#working) return;

    const { paused, retryAt } = this.#progress;
    const blockedMs = paused ? Infinity : Number(retryAt) - Date.now();
    if (blockedMs > 0) return this.#sleep(Math.min(blockedMs, recountMs));

    if (!message) {
      await this.#save({ ...noFailures, cursor });
      if (more) return;
      await this.#sleep(idleMs());
      while (this.#working && !feed.closed && !(await feed.grown(String(cursor), recheckMs)));
      return;
    }

    const failure = await this.#endpoint.send(message.id, JSON.stringify(message.event));
    if (failure && this.#stopped) return;
    attempted(!failure);
    if (!failure) return this.#save({ ...noFailures, cursor: message.event.seq });
    const { error: lastError, gone = false, retryAfter } = failure;
    const failures = this.#progress.failures + 1;
    await this.#save({ cursor, failures, lastError, paused: gone, retryAt: retryAtOf(retryAfter, Date.now()) });
    await this.#sleep(retryMs(failures));
  }

  async #measure(message: Message | null, cursor: number) {
    this.waitingStamp = message && Date.parse(message.event.at);
    this.backlog = message ? Math.max(1, this.backlog) : 0;
    if (!message || performance.now() - this.#countedAt < recountMs) return;
    this.#countedAt = performance.now();
    this.backlog = (await this.options.queue.backlog(this.webhook, cursor)).backlog;
  }

  async #save(progress: Progress) {
    if (this.#saved && Bun.deepEquals(progress, this.#progress)) return;
    const { id } = this.webhook;
    if (progress.paused && !this.#progress.paused) log.warn(`Webhook ${id} is paused, since it was answered 410.`);
    else if (progress.lastError && !this.#progress.lastError)
      log.warn(`Webhook ${id} is failing (${progress.lastError}); retrying.`);
    if (!progress.lastError && this.#progress.lastError) log.info(`Webhook ${id} is no longer failing.`);
    this.#progress = progress;
    this.#saved = false;
    await this.options.queue.save(id, progress);
    this.#saved = true;
  }

  async #sleep(ms: number) {
    if (!this.#stopped) await this.#stop.wait(ms);
  }
}
