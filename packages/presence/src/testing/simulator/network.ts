// The path between one machine and the server. Sockets keep their order, as TCP does. Requests do not.
import { closeAbnormal } from "@tabwatch/protocol";
import { newSlot } from "../../util/heap.ts";
import { Gate, Spans } from "./clock.ts";

export const calmDelayMs = 60;
const roughDelayMs = 4000;

export class Route {
  sockets = new Set();

  constructor(story) {
    const { clock } = story;
    this.story = story;
    this.cut = new Spans(clock);
    this.asleep = new Spans(clock);
    this.rough = new Spans(clock);
    /** Messages may be lost or late: any of the above, with the time that stragglers take. */
    this.impaired = new Spans(clock);
    /** Those, and sockets being reset. */
    this.trouble = new Spans(clock);
    this.wire = new Gate(() => this.cut.on || this.asleep.on);
    this.machine = new Gate(() => this.asleep.on);
  }

  impair(spans, forMs) {
    const lastsMs = forMs + (spans === this.rough ? roughDelayMs : 0);
    spans.begin(forMs);
    this.impaired.begin(lastsMs);
    this.trouble.begin(lastsMs);
    this.story.clock.after(forMs, () => {
      this.machine.release();
      this.wire.release();
    });
  }

  delay() {
    return this.story.dice.scale(1, this.rough.on ? roughDelayMs : calmDelayMs);
  }

  /** An HTTP request or its answer. */
  carry(arrive) {
    const { clock, dice } = this.story;
    if ((this.cut.on && dice.chance(0.7)) || (this.rough.on && dice.chance(0.3))) return;
    clock.after(this.delay(), () => this.wire.pass(arrive));
  }

  request(signal, answered) {
    const { dice, server } = this.story;
    this.carry(() => server.signal(signal, (answer) => answered && this.carry(() => answered(answer))));
    if (dice.chance(this.rough.on ? 0.3 : 0.03)) this.carry(() => server.signal(signal, () => {}));
  }

  reset() {
    this.trouble.begin(1);
    for (const socket of [...this.sockets]) socket.reset();
  }
}

class Pipe {
  #lastAt = 0;

  constructor(route) {
    this.route = route;
  }

  send(arrive) {
    const { route } = this;
    const { clock } = route.story;
    this.#lastAt = Math.max(this.#lastAt, clock.now + route.delay());
    clock.set(
      newSlot(() => route.wire.pass(arrive)),
      this.#lastAt,
    );
  }
}

export class Socket {
  browserOpen = true;
  /** The server process that accepted it. */
  process = null;
  #broken = false;

  constructor(route, page, listener) {
    Object.assign(this, { route, page, listener, id: route.story.nextNumber() });
    this.up = new Pipe(route);
    this.down = new Pipe(route);
    route.sockets.add(this);
    this.up.send(() => this.#broken || route.story.server.accept(this));
  }

  // The browser's end

  send(frame) {
    if (this.browserOpen) this.up.send(() => this.#broken || this.process?.message(this, frame));
  }

  close(code, reason = "") {
    if (!this.browserOpen) return;
    this.browserOpen = false;
    this.route.sockets.delete(this);
    this.up.send(() => this.#broken || this.process?.closed(this, code, reason));
  }

  // The server's end

  tell(frame) {
    this.down.send(() => this.browserOpen && !this.#broken && this.listener.frame(this, frame));
  }

  ping() {
    this.down.send(() => this.send({ t: "pong" }));
  }

  hangUp(code) {
    this.down.send(() => {
      if (!this.browserOpen) return;
      this.browserOpen = false;
      this.route.sockets.delete(this);
      this.listener.closed(this, code);
    });
  }

  /** What was on its way is lost. Behind a cut, the server never learns of it. */
  reset() {
    this.#broken = true;
    this.hangUp(closeAbnormal);
    if (!this.route.wire.isShut()) this.up.send(() => this.process?.closed(this, closeAbnormal, ""));
  }
}
