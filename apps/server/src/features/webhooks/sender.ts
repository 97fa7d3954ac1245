import { webhookFirstRetryMs, webhookLongestRetryMs } from "@tabwatch/protocol";
import { log } from "../../base/log.ts";
import { Notifier } from "../../base/notifier.ts";
import { DatabaseError } from "../../db/database.ts";
import type { Feed } from "../events/feed.ts";
import { reachOf } from "./destination.ts";
import { Endpoint } from "./endpoint.ts";
import { type Message, type Outbox, type Progress, unhindered, type Webhook } from "./outbox.ts";

/** How long a request under way may take once its sender has to stop. Its event is otherwise sent again. */
const lastRequestMs = 1000;
const recheckMs = 500;
const recountMs = 5000;
const longestRetryAfterMs = 86_400_000;

export const retryMs = (failures: number, chance = Math.random()) =>
  Math.min(webhookFirstRetryMs * 2 ** (failures - 1), webhookLongestRetryMs) * (1 - chance / 4);

/** Null if the header asks for no wait. */
export function retryAtOf(retryAfter: string | undefined, now: number) {
  const waitMs = /^\d+$/.test(retryAfter ?? "") ? Number(retryAfter) * 1000 : Date.parse(retryAfter ?? "") - now;
  return waitMs > 0 ? new Date(now + Math.min(waitMs, longestRetryAfterMs)) : null;
}

export type SenderParts = {
  /** What a confined webhook may reach besides public addresses. */
  networks: string[];
  outbox: Outbox;
  feed: Feed;
  /** Whether this process is still the ready writer, under the outbox's fence. */
  mayDeliver(): boolean;
  /** The least time between two looks at the journal that find nothing. */
  restMs(): number;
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
  /** As last counted, and at least the event in hand. */
  backlog = 0;
  /** When the event in hand happened. */
  waitingStamp: number | null = null;
  readonly done: Promise<void>;

  constructor(
    private readonly webhook: Webhook,
    private readonly parts: SenderParts,
  ) {
    const { cursor, failures, lastError, paused, retryAt } = webhook;
    this.#progress = { cursor, failures, lastError, paused, retryAt };
    this.#endpoint = new Endpoint(webhook, reachOf(webhook, parts.networks));
    this.done = this.#run()
      .catch((error) => log.bug("a webhook's delivery", error))
      .finally(() => this.#endpoint.hangUp());
  }

  async stop() {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#stop.notify();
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

    const { paused, retryAt } = this.#progress;
    const heldMs = paused ? Infinity : Number(retryAt) - Date.now();
    if (heldMs > 0) return this.#rest(Math.min(heldMs, recountMs));

    if (!message) {
      await this.#save({ ...unhindered, cursor });
      if (more) return;
      await this.#rest(restMs());
      while (this.#working && !feed.closed && !(await feed.grown(String(cursor), recheckMs)));
      return;
    }

    const failure = await this.#endpoint.send(message.id, JSON.stringify(message.event));
    if (failure && this.#stopped) return;
    attempted(!failure);
    if (!failure) return this.#save({ ...unhindered, cursor: message.event.seq });
    const { error: lastError, gone = false, retryAfter } = failure;
    const failures = this.#progress.failures + 1;
    await this.#save({ cursor, failures, lastError, paused: gone, retryAt: retryAtOf(retryAfter, Date.now()) });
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
    if (progress.paused && !this.#progress.paused) log.warn(`Webhook ${id} is paused, since it was answered 410.`);
    else if (progress.lastError && !this.#progress.lastError)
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
