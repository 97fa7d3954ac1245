import { frameOf } from "../replay.ts";
import type { Message, Send, Start } from "../state/messages.ts";
import type { Effect, Model } from "../state/model.ts";
import { init, update } from "../update/update.ts";
import { events, snapshotFor } from "./samples.ts";

/** `update` and `view` on a simulated clock, with the test as the server. */
export class Session {
  model: Model;
  readonly effects: Effect[];
  readonly log: [Message, Model][] = [];

  constructor(readonly start: Start) {
    [this.model, ...this.effects] = init(start);
  }

  get frame() {
    return frameOf(this.model);
  }

  send(unstamped: Parameters<Send>[0], afterMs = 0) {
    const message = { at: this.model.now + afterMs, ...unstamped } as Message;
    this.log.push([message, this.model]);
    const [model, ...effects] = update(message, this.model);
    this.model = model;
    this.effects.push(...effects);
    return this;
  }

  press(...keys: string[]) {
    for (const key of keys) this.send({ type: "key", key });
    return this;
  }

  /** Answers the overview and the screen's own watch. */
  load(tabs?: Parameters<typeof snapshotFor>[1]) {
    const { page, place } = this.model;
    for (const [watch, query] of [
      [0, { screen: "trouble" }],
      [page.watch, place.query],
    ] as const) {
      this.send({ type: "snapshot", watch, snapshot: snapshotFor(query, tabs) });
      if (!this.model[watch ? "page" : "overview"].events) this.send({ type: "events", watch, events });
    }
    return this;
  }
}
