// Plays pages against the core on a simulated clock, as the gateway and a healthy SDK would.
import { Presence } from "../presence.ts";

const tickMs = 25;
/** Far from the monotonic clock, so that a mix-up of the two shows. */
const wallAtStart = Date.UTC(2030, 0, 1);

export class Timeline {
  now = 1000;
  wallOffset = wallAtStart;
  /** How far the server is behind with reading. */
  unreadMs = 0;
  presence = new Presence(this.now, this.now + this.wallOffset);
  events = [];
  roomStates = [];
  absences = [];
  handlerLists = [];
  pages = [];
  incidents = new Map();
  incidentWrites = 0;
  stored = { rooms: new Map(), tabs: new Map(), loads: new Map(), commands: new Map(), revocations: [] };
  #ids = 0;

  nextId(kind) {
    return `${kind}-${++this.#ids}`;
  }

  /** Gives the core an input, commits what follows from it, and delivers its effects. */
  do(input) {
    const result = input(this.presence, this.now);
    const effects = [...this.presence.takeReplies()];
    const batch = JSON.parse(JSON.stringify(this.presence.takeBatch()));
    this.events.push(...batch.events);
    this.roomStates.push(...batch.roomStates);
    this.absences.push(...batch.absences);
    this.handlerLists.push(...batch.handlerLists);
    for (const room of batch.rooms) this.stored.rooms.set(room.name, room);
    for (const row of batch.tabs) this.stored.tabs.set(row.record.id, row);
    for (const { record } of batch.commands) this.stored.commands.set(record.id, record);
    this.stored.revocations.push(...batch.revocations);
    for (const row of batch.loads) this.stored.loads.set(row.load, row);
    for (const row of batch.incidents) {
      const earlier = this.incidents.get(row.id);
      this.incidents.set(row.id, { ...earlier, ...row, evidence: { ...earlier?.evidence, ...row.evidence } });
      this.incidentWrites++;
    }
    for (const { id } of batch.retractions) this.incidents.delete(id);
    for (const effect of [...effects, ...batch.effects]) {
      if (effect.frame?.t === "welcome") this.presence.welcomed(effect.socket, this.now);
      this.pages.find((page) => page.socket === effect.socket)?.hear(effect);
    }
    return result;
  }

  recall(id) {
    const tabs = this.stored.tabs.has(id) ? [this.stored.tabs.get(id).record] : [];
    const records = { rooms: [...this.stored.rooms.values()], tabs, revocations: this.stored.revocations };
    this.do((presence, now) => presence.recall(structuredClone(records), now));
  }

  pass(ms) {
    for (const end = this.now + ms; this.now < end; ) {
      this.now += tickMs;
      for (const page of this.pages) page.tick();
      this.do((presence, now) => presence.tick(now, now + this.wallOffset, now - this.unreadMs));
    }
    return this;
  }

  /** A new process, whose monotonic clock starts again. */
  restart(downMs = 500) {
    for (const page of this.pages) Object.assign(page, { socket: null, beating: false, beatAt: 0 });
    const { away } = this.presence;
    this.wallOffset += this.now + downMs;
    this.now = 0;
    this.presence = new Presence(this.now, this.wallOffset);
    const tabs = [...this.stored.tabs.values()].filter((row) => !row.record.verdict.gone || row.leader);
    const commands = [...this.stored.commands.values()].filter((record) => !record.ending);
    const records = { rooms: [...this.stored.rooms.values()], tabs: tabs.map((row) => row.record), commands, away };
    this.do((presence, now) => presence.recover(structuredClone(records), now));
    return this;
  }

  stall(forMs) {
    this.now += forMs;
    this.do((presence, now) => presence.stalled(forMs, now));
    return this;
  }

  /** A new tab, connected and beating. */
  open(options = {}) {
    return this.page(options).arrive().hello();
  }

  page(options = {}) {
    const page = new Page(this, options);
    this.pages.push(page);
    return page;
  }

  get room() {
    return this.stored.rooms.get("room");
  }

  eventsOf(kind) {
    return this.events.filter((event) => event.kind === kind);
  }
}

export class Page {
  socket = null;
  seq = 0;
  rev = 0;
  beatAt = 0;
  beating = false;
  pongs = true;
  browser = "Chrome 156";
  /** One that ends WebSockets itself: `{ answersPings, forwardsPings, copiesHeaders }`. */
  proxy = { forwardsPings: true, copiesHeaders: true };
  answersEnds = true;
  blockedAt = null;
  leads = false;
  frames = [];
  closes = [];

  constructor(timeline, { status, grant, ...options }) {
    this.timeline = timeline;
    this.id = timeline.nextId("tab");
    this.load = timeline.nextId("load");
    this.secret = timeline.nextId("secret");
    this.before = [];
    this.status = { visibility: "visible", ready: true, ...status };
    this.grant = { user: null, can: ["lead", "emit"], tokenId: null, issuedStamp: 0, expiresStamp: null, ...grant };
    Object.assign(this, options);
  }

  get sender() {
    return { room: "room", tab: this.id, load: this.load, secretHash: this.secret };
  }

  get view() {
    const { record, leader } = this.timeline.stored.tabs.get(this.id);
    return this.timeline.presence.view(record, leader, this.timeline.now);
  }

  /** `state` or `state/cause`. */
  get verdict() {
    return [this.view.state, this.view.cause].filter(Boolean).join("/");
  }

  get states() {
    return this.timeline.eventsOf("tab-state").flatMap((event) => (event.tab === this.id ? event.state : []));
  }

  pulse() {
    const lagMs = this.blockedAt === null ? 0 : this.timeline.now - this.blockedAt;
    const usualMs = this.status.visibility === "visible" ? 1000 : 5000;
    const nextMs = this.leads || lagMs > 0 ? 1000 : Math.max(usualMs, (this.beating && this.followerBeatMs) || 0);
    this.beatAt = this.timeline.now + nextMs;
    const activity = this.activity && {
      label: this.activity.label,
      ms: this.timeline.now - this.activity.at,
      inside: this.activity.inside,
    };
    return { seq: ++this.seq, lagMs, nextMs, activity };
  }

  #enter(greeting) {
    const { before, discarded, returning, reloadMs, tellsDestroyed, navigation } = this;
    const arrival = { before, discarded, returning, reloadMs, tellsDestroyed, navigation };
    const request = {
      ...this.sender,
      arrival,
      status: this.status,
      browser: greeting ? greeting.browser : this.browser,
      grant: this.grant,
    };
    this.timeline.recall(this.id);
    this.timeline.do((presence, now) => presence.arrive({ ...request, greeting }, now));
    return this;
  }

  arrive() {
    return this.#enter(null);
  }

  hello() {
    this.socket = this.timeline.nextId("socket");
    const hello = { ...this.status, rev: this.rev, workerless: this.workerless, ...this.pulse() };
    const browser = this.proxy.copiesHeaders ? this.browser : null;
    const { socket, transport = "websocket", grant } = this;
    return this.#enter({ socket, transport, hello, browser, grant, spareId: `spare-${this.load}` });
  }

  hear(effect) {
    if (effect.kind === "ping") {
      const pong = () => this.timeline.do((presence, now) => presence.pong(this.socket, now));
      if (this.proxy.answersPings) pong();
      if (this.proxy.forwardsPings && this.pongs) pong();
    }
    if (effect.kind === "close") {
      this.closes.push(effect.code);
      Object.assign(this, { socket: null, beating: false });
    }
    if (effect.kind !== "send") return;
    const { frame } = effect;
    this.frames.push(frame);
    if (frame.t === "welcome") Object.assign(this, { id: frame.tab, beating: true });
    if (frame.t === "welcome" || frame.t === "lead") this.leads = frame.leader;
    if ((frame.t === "welcome" || frame.t === "lead") && !this.ignoresPace) {
      if (this.followerBeatMs || frame.followerBeatMs) this.beatAt = 0;
      this.followerBeatMs = frame.followerBeatMs;
    }
    if (frame.t === "poke") this.beatAt = 0;
    if (frame.t === "end-offer" && this.answersEnds)
      this.send({ t: "end-answer", n: frame.n, declined: this.objection });
    if (frame.t === "end") this.goodbye({ cause: "ended" });
  }

  tick() {
    if (this.beating && this.timeline.now >= this.beatAt) this.beat();
  }

  send(frame) {
    this.timeline.do((presence, now) => presence.frame(this.socket, frame, now));
    return this;
  }

  signal(signal) {
    this.timeline.recall(this.id);
    this.timeline.do((presence, now) => presence.signal(this.sender, signal, now));
    return this;
  }

  beat(extra = {}) {
    const beat = { t: "beat", ...this.pulse(), status: { ...this.status, rev: this.rev }, ...extra };
    return this.socket ? this.send(beat) : this.signal(beat);
  }

  change(status) {
    Object.assign(this.status, status);
    this.rev++;
    return this.beat();
  }

  /** The main thread stops answering, which the worker reports as soon as its ping is overdue. */
  block() {
    this.blockedAt = this.timeline.now - 250;
    return this.beat();
  }

  unblock() {
    this.blockedAt = null;
    return this.beat();
  }

  /** Nothing gets through, either way. */
  cut() {
    return Object.assign(this, { beating: false, pongs: false });
  }

  mend() {
    return Object.assign(this, { beating: true, pongs: true }).beat();
  }

  drop(code = 1001, reason = "") {
    const { socket } = this;
    Object.assign(this, { socket: null, beating: false });
    this.timeline.do((presence, now) => presence.closed(socket, code, reason, now));
    return this;
  }

  goodbye(extra = {}) {
    this.beating = false;
    return this.signal({ t: "goodbye", cause: "goodbye", ...extra });
  }

  /** The next page to use this one's storage, or a copy of it. It has not arrived yet. */
  successor(over, options = {}) {
    const before = [...this.before, { load: this.load, over }];
    return this.timeline.page({ id: this.id, secret: this.secret, grant: this.grant, before, ...options });
  }

  reload(options) {
    return this.goodbye({ reload: true }).drop().successor(true, options).arrive().hello();
  }
}
