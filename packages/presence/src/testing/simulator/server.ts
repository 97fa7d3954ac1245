// What the gateway, the engine and the journal do around the real core, with a database that can go away.
import {
  closeAbnormal,
  closeInvalidToken,
  closeRestarting,
  closeTokenExpired,
  leaseRenewMs,
  leaseTrustMs,
} from "@tabwatch/protocol";
import { Presence } from "../../presence.ts";
import { isActive } from "../../state/create.ts";
import { isRevoked } from "../../state/grant.ts";
import { World } from "../../state/world.ts";
import { newSlot } from "../../util/heap.ts";
import { Timers } from "../../util/timers.ts";
import { Gate, Spans } from "./clock.ts";

export const room = "room";
const tickMs = 25;
const stallMs = 750;

const hashIdentity = ({ tab, load, secret }) => ({ room, tab, load, secretHash: secret });

export class Server {
  stored = { room: null, tabs: new Map(), revocations: [], commands: new Map() };

  constructor(story) {
    const { clock } = story;
    this.story = story;
    this.stalled = new Spans(clock);
    this.databaseAway = new Spans(clock);
    this.trouble = new Spans(clock);
    /** No process runs. */
    this.down = new Spans(clock);
    this.database = new Gate(() => this.databaseAway.on);
    this.process = new Process(this);
  }

  /** The least and the most that a deadline which began at `time` may have been moved. */
  awaySince(time) {
    return {
      least: this.down.lengthSince(time),
      most: this.trouble.lengthSince(time - leaseRenewMs, 2 * leaseRenewMs) + this.down.lengthSince(time),
    };
  }

  accept(socket) {
    if (this.process) this.process.accept(socket);
    else socket.hangUp(closeAbnormal);
  }

  signal(signal, answer) {
    if (this.process) this.process.signal(signal, answer);
    else answer(null);
  }

  stall(forMs) {
    const { process } = this;
    if (!process || this.stalled.on) return;
    this.stalled.begin(forMs);
    this.trouble.begin(forMs);
    this.story.clock.after(forMs, () => process.wake(forMs));
  }

  loseDatabase(forMs) {
    const { clock, dice } = this.story;
    if (this.databaseAway.on) return;
    this.databaseAway.begin(forMs);
    this.trouble.begin(forMs + leaseRenewMs);
    const lapseMs = leaseTrustMs - dice.between(0, leaseRenewMs);
    const renewMs = forMs + dice.between(1, leaseRenewMs);
    clock.after(forMs, () => this.database.release());
    if (renewMs <= lapseMs) return;
    clock.after(lapseMs, () => this.process?.trust(false));
    clock.after(renewMs, () => this.database.pass(() => this.process?.trust(true)));
  }

  restart(clean, downMs) {
    const { process } = this;
    const { clock } = this.story;
    if (!process || process.ending) return;
    const stop = () => {
      process.die();
      this.process = null;
      this.trouble.begin(downMs);
      this.down.begin();
      clock.after(downMs, () =>
        this.database.pass(() => {
          this.trouble.begin(1);
          this.down.end();
          this.process = new Process(this);
        }),
      );
    };
    if (!clean) return stop();
    process.ending = true;
    process.running.pass(() => {
      this.trouble.begin(100);
      process.drain();
      clock.after(100, stop);
    });
  }

  write(batch) {
    const { stored } = this;
    stored.away = batch.away;
    for (const text of batch.rooms) stored.room = JSON.parse(text);
    for (const row of batch.tabs) stored.tabs.set(row.id, row);
    stored.revocations.push(...batch.revocations);
    for (const checks of this.story.journalChecks) checks.committed(batch.events);
    const commands = batch.commands.map((text) => JSON.parse(text));
    for (const record of commands) stored.commands.set(record.id, record);
    this.story.commandInvariants.committed(commands);
  }

  read(rows, commands = []) {
    const { room, revocations } = this.stored;
    return {
      revocations,
      rooms: room ? [{ ...room }] : [],
      tabs: rows.map((row) => JSON.parse(row.text)),
      commands: structuredClone(commands),
    };
  }
}

/** Fails where the real server would spin for ever. */
class CountedTimers extends Timers {
  visits = 0;

  set(slot, key) {
    if (++this.visits > 10_000) throw new Error("a step of the core that never ends");
    super.set(slot, key);
  }
}

/** One tenure of the lease, with its own monotonic clock. */
class Process {
  world = Object.assign(new World(), { timers: new CountedTimers() });
  sockets = new Map();
  alive = true;
  ending = false;
  #trusted = true;
  #writing = null;
  #waiters = [];
  #checkedEvents = 0;
  #tickAt = Infinity;
  #ticker = newSlot(() => this.#run(() => this.#tick()));

  constructor(server) {
    const { story } = server;
    Object.assign(this, { server, story, origin: story.clock.now - story.dice.between(300, 5000) });
    this.running = new Gate(() => this.alive && server.stalled.on);
    server.stalled.end();
    this.presence = new Presence(this.now, story.clock.stamp, this.world);
    const pending = [...server.stored.commands.values()].filter(({ ending }) => !ending);
    const live = [...server.stored.tabs.values()].filter(
      (row) => !row.verdict.gone || row.leader || pending.some(({ bound }) => bound?.tab === row.id),
    );
    const inUse = live.length + pending.length > 0 || (server.stored.room && isActive(server.stored.room));
    const records = inUse ? server.read(live, pending) : { rooms: [], tabs: [] };
    this.step((presence, now) => presence.recover({ ...records, away: server.stored.away }, now));
  }

  get now() {
    return this.story.clock.now - this.origin;
  }

  get ready() {
    return this.#trusted && !this.ending;
  }

  #run(action) {
    this.running.pass(() => this.alive && action());
  }

  #later(ms, action) {
    this.story.clock.after(ms, () => this.#run(action));
  }

  step(input) {
    const { presence, world, now } = this;
    world.timers.visits = 0;
    if (world.paused === this.ready) presence.setPaused(!this.ready, now, this.#trusted ? now : now - leaseTrustMs);
    const result = input(presence, now);
    const { events } = world.changes;
    for (; this.#checkedEvents < events.length; this.#checkedEvents++) {
      for (const checks of this.story.journalChecks) checks.decided(events[this.#checkedEvents]);
    }
    this.story.invariants.stepped(world);
    for (const reply of presence.takeReplies()) if (!this.ending) this.#carryOut(reply);
    if (presence.hasBatch && !this.#writing) this.#write();

    // The real engine ticks all the time. Only the ticks that find a timer due are played.
    const tickAt = Math.ceil(world.timers.nextAt / tickMs) * tickMs + this.origin;
    if (tickAt < this.#tickAt) {
      this.#tickAt = tickAt;
      this.story.clock.set(this.#ticker, tickAt);
    }
    return result;
  }

  #tick() {
    this.#tickAt = Infinity;
    if (!this.ending) this.step((presence, now) => presence.tick(now, this.story.clock.stamp));
  }

  // The journal

  #write() {
    const { events, rooms, tabs, revocations, commands, effects, settled } = this.presence.takeBatch();
    const waiters = this.#waiters.splice(0);
    const batch = {
      away: this.presence.away,
      events,
      revocations,
      commands: commands.map(({ record }) => JSON.stringify(record)),
      rooms: rooms.map((record) => JSON.stringify(record)),
      tabs: tabs.map(({ record, leader }) => {
        const { id, load, verdict } = record;
        return { id, load: load.id, verdict, leader, text: JSON.stringify(record) };
      }),
    };
    this.#checkedEvents = 0;
    this.#writing = batch;
    const { clock, dice } = this.story;
    const land = () => {
      if (!this.alive) return;
      this.server.write(batch);
      this.#later(dice.scale(1, 10), () => {
        this.#writing = null;
        for (const command of settled) this.story.commandInvariants.told(command);
        for (const effect of effects) this.#carryOut(effect);
        for (const waiter of waiters) waiter();
        if (this.presence.hasBatch) this.#write();
        else for (const waiter of this.#waiters.splice(0)) waiter();
      });
    };
    clock.after(dice.scale(1, 30), () => this.server.database.pass(land));
  }

  #recall(ids, recalled, failed) {
    this.#later(this.story.dice.scale(1, 10), () => {
      const { server } = this;
      if (server.databaseAway.on) return failed();
      const rows = ids.flatMap((id) => (this.presence.knows(room, id) ? [] : (server.stored.tabs.get(id) ?? [])));
      if (rows.length > 0 || !this.world.rooms.has(room)) {
        this.step((presence, now) => presence.recall(server.read(rows), now));
      }
      recalled();
    });
  }

  // The process

  trust(trusted) {
    this.#run(() => {
      this.#trusted = trusted;
      this.step(() => {});
    });
  }

  wake(afterMs) {
    if (!this.alive) return;
    if (afterMs > stallMs) this.presence.stalled(afterMs, this.now);
    if (afterMs > leaseTrustMs && this.#trusted) {
      this.#trusted = false;
      this.story.clock.after(20, () => this.server.database.pass(() => this.trust(true)));
    }
    this.step(() => {});
    this.running.release();
  }

  drain() {
    if (this.alive) this.step(() => {});
    for (const socket of this.sockets.values()) this.#close(socket, closeRestarting);
  }

  die() {
    const { server, story, world } = this;
    // The lease's renewals, which are not played, have noted how long it served.
    if (!this.#writing && !world.paused && !server.trouble.on) {
      const { away } = this.presence;
      server.stored.away = { ...away, servedUntil: story.clock.stamp - leaseRenewMs / 2 };
    } else if (!this.#writing && !server.databaseAway.on) server.stored.away = this.presence.away;
    this.alive = false;
    for (const socket of this.sockets.values()) this.#close(socket, closeAbnormal);
  }

  // The gateway

  accept(socket) {
    socket.process = this;
    this.sockets.set(socket.id, socket);
    this.#run(() => (this.ready ? socket.tell({ t: "open" }) : this.#close(socket, closeRestarting)));
  }

  message(socket, frame) {
    this.#run(() => {
      const { id } = socket;
      if (!this.sockets.has(id)) return;
      if (frame.t === "hello") this.#greet(socket, frame);
      else if (frame.t === "pong") this.step((presence, now) => presence.pong(id, now));
      else if (frame.t === "token") this.step((presence, now) => presence.renew(id, frame.grant, now));
      else this.step((presence, now) => presence.frame(id, frame, now));
    });
  }

  closed(socket, code, reason) {
    this.#run(() => {
      if (this.sockets.delete(socket.id)) this.step((presence, now) => presence.closed(socket.id, code, reason, now));
    });
  }

  #refusalOf(grant) {
    if (grant.expiresStamp !== null && grant.expiresStamp <= this.story.clock.stamp) return closeTokenExpired;
    return this.story.revocations.some((revocation) => isRevoked(grant, revocation)) ? closeInvalidToken : null;
  }

  #greet(socket, hello) {
    const { grant, browser } = hello;
    const spareId = `${hello.tab}+${hello.load}`;
    const recalled = () => {
      if (!this.sockets.has(socket.id)) return;
      const refusal = this.#refusalOf(grant) ?? (this.ready ? null : closeRestarting);
      if (refusal) return this.#close(socket, refusal);
      const greeting = { socket: socket.id, hello, grant, spareId, browser };
      const newcomer = { ...hashIdentity(hello), arrival: hello, status: hello, browser, grant, greeting };
      this.step((presence, now) => presence.arrive(newcomer, now));
    };
    this.#recall([hello.tab, spareId], recalled, () => this.#close(socket, closeRestarting));
  }

  #carryOut(effect) {
    const socket = this.sockets.get(effect.socket);
    if (!socket) return;
    if (effect.frame?.t === "end-offer") this.story.operator.offered(socket.page);
    if (effect.kind === "send") socket.tell(effect.frame);
    else if (effect.kind === "ping") socket.ping();
    else this.#close(socket, effect.code);
  }

  #close(socket, code) {
    if (this.sockets.delete(socket.id)) socket.hangUp(code);
  }

  // The routes

  /** Answers with what was decided, once that is committed. A request that fails gets no answer. */
  request(tabs, decision, answer) {
    const recalled = () => {
      if (!this.ready) return;
      const result = this.step(decision);
      if (this.#writing) this.#waiters.push(() => answer(result));
      else answer(result);
    };
    this.#recall(tabs, recalled, () => {});
  }

  /** A request about a command, which is answered with the command as it stood. */
  decide({ id, tab }, decision, answer) {
    const onCommand = (presence, now) => {
      const stored = this.server.stored.commands.get(id);
      if (stored) presence.recall(this.server.read([], [stored]), now);
      decision(presence, now);
      return presence.command(room, id);
    };
    this.request(tab ? [tab] : [], onCommand, answer);
  }

  signal(signal, answer) {
    this.#run(() => {
      const sender = hashIdentity(signal);
      const known = this.presence.knows(room, signal.tab);
      const take = () => {
        this.story.invariants.received(signal);
        const result = this.step((presence, now) => {
          if (signal.t === "report") return presence.report(sender, signal.cause, now);
          if (signal.t !== "arrive") return presence.signal(sender, signal, now);
          const grant = !signal.grant || (!known && this.#refusalOf(signal.grant)) ? null : signal.grant;
          const { browser } = signal;
          presence.arrive({ ...sender, arrival: signal, status: signal, browser, grant, greeting: null }, now);
        });
        if (!this.ready) answer(null);
        else if (this.#writing) this.#waiters.push(() => answer(result));
        else answer(result);
      };
      if (known) take();
      else if (this.ready) this.#recall([signal.tab], take, () => answer(null));
      else if (signal.t !== "arrive") take();
    });
  }
}
