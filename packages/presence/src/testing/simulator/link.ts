// The SDK's worker (packages/client/src/link), woken only when it has something to do.
import {
  busyMs,
  closeAbnormal,
  closeReplaced,
  closeRestarting,
  closeSuperseded,
  closeTokenExpired,
  fastBeatMs,
  helloMs,
  hungMs,
  isRefusal,
  leaderTrustMs,
  maxBackoffMs,
  overdueMs,
  pingMs,
  quietWindowMs,
  silentSocketMs,
  slowBeatMs,
} from "@tabwatch/protocol";
import { newSlot } from "../../util/heap.ts";
import { Gate } from "./clock.ts";
import { Socket } from "./network.ts";

const leastBeatGapMs = 100;
const maxFetches = 3;

export class Link {
  socket = null;
  welcomed = false;
  welcomedAt = -Infinity;
  leads = false;
  stopped = false;
  /** When the ping that the main thread has not answered was sent. */
  pingedAt = null;
  #line = { openAt: 0, mustAsk: false, giveUpAt: 0, heardAt: 0, quietUntil: 0, failures: 0 };
  #beats = { seq: 0, lastAt: -Infinity, gist: -1, rev: 0 };
  #fetches = { open: 0, failures: 0, notBefore: 0 };
  #paused = false;
  #dueAt = Infinity;
  #alarm = newSlot(() => this.#whenRunning(() => this.step()));

  constructor(page) {
    const { clock, dice } = page.story;
    Object.assign(this, { page, clock, dice, startedAt: clock.now, route: page.tab.route, grant: page.tab.token() });
    // Firefox passes a worker's socket through the main thread.
    this.relay = new Gate(() => page.tab.firefox && page.blocked.on);
    this.running = new Gate(() => page.frozen.on);
    this.#fetches.notBefore = clock.now + fastBeatMs;
  }

  #whenRunning(action) {
    this.route.machine.pass(() => this.running.pass(() => this.stopped || action()));
  }

  #retryMs(failures) {
    const most = Math.min(maxBackoffMs, 500 * 2 ** failures);
    return this.#quiet ? this.dice.between(250, fastBeatMs) : this.dice.between(most / 2, most);
  }

  get #quiet() {
    return this.clock.now < this.#line.quietUntil;
  }

  get #unanswered() {
    return this.leads && this.clock.now - this.#line.heardAt > leaderTrustMs;
  }

  /** What `isLeader` reads. */
  get trustsLead() {
    return this.leads && (!this.#unanswered || this.#quiet);
  }

  /** Frames that are sent together stay together, as in the SDK's outbox. */
  send(...frames) {
    const { socket } = this;
    if (!this.welcomed) return;
    this.relay.pass(() => {
      for (const frame of frames) socket.send(frame);
    });
  }

  #pulse() {
    const { now } = this.clock;
    const { status, activityAt } = this.page;
    const lagMs = this.pingedAt === null ? 0 : Math.max(0, now - this.pingedAt);
    const eager = lagMs >= overdueMs || this.leads || status.visibility === "visible";
    const activity = activityAt === null ? undefined : { label: "work", ms: now - activityAt };
    return { t: "beat", seq: 0, lagMs, nextMs: eager ? fastBeatMs : slowBeatMs, activity, status: undefined };
  }

  #number(beat) {
    this.#beats.lastAt = this.clock.now;
    beat.seq = ++this.#beats.seq;
    return beat;
  }

  step(asked = false) {
    if (this.stopped || this.page.frozen.on) return;
    const { now } = this.clock;
    const line = this.#line;
    const beat = this.#pulse();
    if (now > this.#dueAt + fastBeatMs && this.pingedAt !== null) {
      this.pingedAt = now;
      beat.lagMs = 0;
    }
    if (now > this.#dueAt + fastBeatMs || beat.lagMs >= overdueMs) {
      line.giveUpAt = Math.max(line.giveUpAt, now + helloMs);
    }
    const waiting = this.#beatIfDue(beat, asked);
    if (!this.page.blocked.on) this.#tend();

    const idle = this.welcomed && !waiting && !beat.activity && !this.page.blocked.on;
    this.#dueAt = idle ? Math.min(this.#beats.lastAt + beat.nextMs, line.giveUpAt) : now + pingMs;
    if (this.pingedAt !== null && beat.lagMs < overdueMs) {
      this.#dueAt = Math.min(this.#dueAt, this.pingedAt + overdueMs + 5);
    }
    this.clock.set(this.#alarm, this.#dueAt);
  }

  /** Whether a change is still to be told. */
  #beatIfDue(beat, asked) {
    const { now } = this.clock;
    const { status } = this.page;
    const beats = this.#beats;
    const fetches = this.#fetches;
    const overdue = beat.lagMs >= overdueMs;
    const busy = (beat.activity?.ms ?? 0) >= busyMs;
    const gist = status.rev * 16 + overdue * 8 + (beat.lagMs >= hungMs) * 4 + busy * 2 + (beat.nextMs === slowBeatMs);
    const sinceMs = now - beats.lastAt;
    const changed = gist !== beats.gist && (overdue || sinceMs >= leastBeatGapMs);
    if (!asked && !changed && sinceMs < beat.nextMs - pingMs / 2) return gist !== beats.gist;

    const mayFetch = fetches.open < maxFetches && (now >= fetches.notBefore || (overdue && !fetches.failures));
    if (!this.welcomed && !mayFetch) return true;
    this.#number(beat);
    beats.gist = gist;
    if (this.welcomed) {
      if (beats.rev !== status.rev) beat.status = status;
      beats.rev = status.rev;
      this.send(beat);
    }
    if (mayFetch && (overdue || !this.welcomed || this.#paused || this.#unanswered)) this.#beatByFetch(beat);
    return false;
  }

  #beatByFetch(beat) {
    const socket = this.welcomed && this.socket;
    const fetches = this.#fetches;
    const line = this.#line;
    let done = false;
    const finish = (answer) => {
      if (done) return;
      done = true;
      fetches.open--;
      if (!answer) {
        fetches.notBefore = this.clock.now + this.#retryMs(fetches.failures);
        if (!this.#quiet) fetches.failures++;
        return;
      }
      fetches.failures = 0;
      line.mustAsk = false;
      if (socket !== this.socket || (answer.socket && !this.#unanswered)) return;
      line.giveUpAt = Math.min(line.giveUpAt, this.clock.now + (answer.socket ? fastBeatMs : 0));
      this.step();
    };
    fetches.open++;
    const signal = { ...beat, ...this.page.identity, status: this.page.status, down: !socket };
    this.route.request(signal, (answer) => this.#whenRunning(() => finish(answer)));
    this.clock.after(helloMs, () => done || this.#whenRunning(() => finish(null)));
  }

  #tend() {
    const { now } = this.clock;
    const line = this.#line;
    if (this.socket) {
      if (now >= line.giveUpAt) this.#lose(closeReplaced);
      return;
    }
    this.grant ??= this.page.tab.token();
    if (!this.grant || line.mustAsk || now < line.openAt) return;
    this.socket = new Socket(this.route, this.page, this);
    line.giveUpAt = now + helloMs * Math.min(1 + line.failures, 12);
  }

  #lose(code) {
    const { now } = this.clock;
    const line = this.#line;
    const restarting = this.welcomed && code === closeRestarting;
    this.socket.close(closeReplaced);
    if (restarting) line.quietUntil = now + fastBeatMs + quietWindowMs;
    line.openAt = now + (restarting ? this.dice.between(0, fastBeatMs) : this.#retryMs(line.failures));
    if (!this.#quiet) line.failures++;
    line.mustAsk = !this.welcomed;
    this.#fetches.notBefore = line.openAt + (restarting ? fastBeatMs : 0);
    this.socket = null;
    this.welcomed = false;
    this.#beats.gist = -1;
    if (code === closeTokenExpired) this.grant = null;
    if (!isRefusal(code) && code !== closeSuperseded) return;
    this.stopped = true;
    this.page.onMain(() => this.page.refused(code));
  }

  #hear(socket, action) {
    this.relay.pass(() => this.#whenRunning(() => socket === this.socket && action()));
  }

  closed(socket, code) {
    this.#hear(socket, () => {
      this.#lose(code);
      this.step();
    });
  }

  frame(socket, frame) {
    this.#hear(socket, () => {
      const { page } = this;
      const line = this.#line;
      if (frame.t === "open") {
        const { status, identity, arrival } = page;
        this.#beats.rev = status.rev;
        const pulse = this.#number(this.#pulse());
        return socket.send({ ...identity, ...arrival, ...status, ...pulse, t: "hello", grant: this.grant });
      }
      line.heardAt = this.clock.now;
      if (frame.t === "welcome") {
        this.welcomed = true;
        this.welcomedAt = this.clock.now;
        this.#paused = false;
        line.quietUntil = line.failures = this.#fetches.failures = this.#fetches.notBefore = 0;
        page.identity = { ...page.identity, tab: frame.tab };
        this.send(...page.requests.values());
        page.commands.welcomed();
      }
      if (this.welcomed) line.giveUpAt = this.clock.now + silentSocketMs;
      if (frame.t === "ack") return;
      if (frame.t === "welcome" || frame.t === "lead") this.leads = frame.leader;
      if (frame.t === "paused") this.#paused = frame.paused;
      page.story.invariants.told(page, frame);
      page.onMain(() => page.receive(frame));
      this.step(frame.t === "poke");
    });
  }

  /** The browser closes the socket under a page that may live on. */
  drop(code, reason) {
    const { socket } = this;
    if (!socket) return;
    socket.close(code, reason);
    this.closed(socket, closeAbnormal);
  }
}
