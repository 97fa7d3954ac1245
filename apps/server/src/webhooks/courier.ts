import { webhookFirstRetryMs, webhookLongestRetryMs } from "@tabwatch/protocol";
import { Bell } from "../bell.ts";
import { DatabaseError } from "../db/database.ts";
import { log } from "../log.ts";
import type { Feed } from "../reads/feed.ts";
import { Endpoint } from "./endpoint.ts";
import type { Message, Outbox, Progress, Webhook } from "./outbox.ts";

/** How long a request under way may take once its courier has to stop. Its event is otherwise sent again. */
const lastRequestMs = 1000;
const recheckMs = 500;
const recountMs = 5000;

export const retryMs = (failures: number, chance = Math.random()) =>
  Math.min(webhookFirstRetryMs * 2 ** (failures - 1), webhookLongestRetryMs) * (1 - chance / 4);

export type CourierParts = {
  outbox: Outbox;
  feed: Feed;
  /** Whether this process is still the ready writer, under the outbox's fence. */
  mayDeliver(): boolean;
  /** The least time between two looks at the journal that find nothing. */
  restMs(): number;
  attempted(delivered: boolean): void;
};

/** Delivers one webhook's events, one at a time, until it is removed or this process may not. */
export class Courier {
  readonly #endpoint: Endpoint;
  readonly #stop = new Bell();
  #progress: Progress;
  #saved = true;
  #stopped = false;
  #countedAt = -Infinity;
  /** As last counted, and at least the event in hand. */
  backlog = 0;
  /** When the event in hand happened. */
  waitingStamp: number | null = null;
  readonly done: Promise<void>;

  constructor(
    private readonly webhook: Webhook,
    private readonly parts: CourierParts,
  ) {
    const { cursor, failures, lastError } = webhook;
    this.#progress = { cursor, failures, lastError };
    this.#endpoint = new Endpoint(webhook);
    this.done = this.#run()
      .catch((error) => log.bug("a webhook's delivery", error))
      .finally(() => this.#endpoint.hangUp());
  }

  async stop() {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#stop.ring();
    await Promise.race([this.done, Bun.sleep(lastRequestMs)]);
    this.#endpoint.hangUp();
  }

  get failing() {
    return this.#progress.failures > 0;
  }

  get #working() {
    return !this.#stopped && this.parts.mayDeliver();
  }

  async #run() {
    while (this.#working) {
      try {
        await this.#deliverNext();
      } catch (error) {
        // The writer reports a database that is away.
        if (!(error instanceof DatabaseError && error.passing)) throw error;
        await this.#rest(recheckMs);
      }
    }
  }

  async #deliverNext() {
    const { outbox, feed, restMs, attempted } = this.parts;
    if (!this.#saved) await this.#save(this.#progress);
    // Read again for each attempt, so that what was erased meanwhile is not sent.
    const found = await outbox.next(this.webhook, this.#progress.cursor);
    if (!found) {
      this.#stopped = true;
      return;
    }
    const { message, cursor, more } = found;
    await this.#measure(message, cursor);
    if (!this.#working) return;

    if (!message) {
      await this.#save({ cursor, failures: 0, lastError: null });
      if (more) return;
      await this.#rest(restMs());
      while (this.#working && !feed.closed && !(await feed.grown(String(cursor), recheckMs)));
      return;
    }

    const lastError = await this.#endpoint.send(message.id, JSON.stringify(message.event));
    if (lastError !== null && this.#stopped) return;
    attempted(lastError === null);
    if (lastError === null) return this.#save({ cursor: message.event.seq, failures: 0, lastError });
    const failures = this.#progress.failures + 1;
    await this.#save({ cursor, failures, lastError });
    await this.#rest(retryMs(failures));
  }

  async #measure(message: Message | null, cursor: number) {
    this.waitingStamp = message && Date.parse(message.event.at);
    this.backlog = message ? Math.max(1, this.backlog) : 0;
    if (!message || performance.now() - this.#countedAt < recountMs) return;
    this.#countedAt = performance.now();
    this.backlog = (await this.parts.outbox.backlog(this.webhook, cursor)).backlog;
  }

  async #save(progress: Progress) {
    if (this.#saved && Bun.deepEquals(progress, this.#progress)) return;
    const { id } = this.webhook;
    if (progress.lastError && !this.#progress.lastError)
      log.warn(`Webhook ${id} is failing (${progress.lastError}); retrying.`);
    if (!progress.lastError && this.#progress.lastError) log.info(`Webhook ${id} is no longer failing.`);
    this.#progress = progress;
    this.#saved = false;
    await this.parts.outbox.save(id, progress);
    this.#saved = true;
  }

  async #rest(ms: number) {
    if (!this.#stopped) await this.#stop.wait(ms);
  }
}
