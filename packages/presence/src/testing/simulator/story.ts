// One run: tabs open, causes strike, things calm down, every tab closes, and the server is left alone.
import { lingerMs, readyMs, suspendedGoneMs } from "@tabwatch/protocol";
import { Caller } from "./caller.ts";
import { causes, close } from "./causes.ts";
import { Clock, Dice } from "./clock.ts";
import { CommandInvariants } from "./command-invariants.ts";
import { HoldDeadlines } from "./hold-deadlines.ts";
import { HoldInvariants } from "./hold-invariants.ts";
import { Invariants } from "./invariants.ts";
import { Route } from "./network.ts";
import { Operator } from "./operator.ts";
import { BrowserTab } from "./page.ts";
import { Server } from "./server.ts";

const names = Object.keys(causes);
const auditMs = 500;
const longestStoryMs = 15 * 60_000;

/** Low seeds play each ordered pair of causes, in each browser. */
export const pairSeeds = names.length ** 2 * 2;

class Story {
  clock = new Clock();
  tabs = [];
  pages = new Map();
  revocations = [];
  lines = [];
  over = false;
  #numbers = 0;

  constructor(seed) {
    this.seed = seed;
    this.dice = new Dice(seed);
    this.invariants = new Invariants(this);
    this.commandInvariants = new CommandInvariants(this);
    this.holdInvariants = new HoldInvariants(this);
    this.holdDeadlines = new HoldDeadlines(this);
    // The first play of the pairs has no ends, which would take a tab away before its second cause.
    this.operator = new Operator(this, seed >= pairSeeds);
    this.journalChecks = [this.invariants, this.holdInvariants, this.holdDeadlines];
    this.caller = new Caller(this);
    this.server = new Server(this);
  }

  nextNumber() {
    return ++this.#numbers;
  }

  /** A line is text, or an event of the journal. */
  tell(line) {
    this.lines.push([this.clock.now, line]);
  }

  open(options) {
    const { dice } = this;
    const traits = { firefox: dice.chance(0.4), beacons: dice.chance(0.85), mayLead: dice.chance(0.9) };
    const tab = new BrowserTab(this, { route: new Route(this), ...traits, ...this.operator.traits(), ...options });
    tab.hidden = dice.chance(0.2);
    tab.later(0, () => tab.load());
    return tab;
  }

  #pass(ms) {
    const { clock } = this;
    for (const end = clock.now + ms; clock.now < end; ) {
      clock.runUntil(Math.min(end, clock.now + auditMs));
      this.invariants.audit();
      this.commandInvariants.audit();
      this.holdDeadlines.audit();
    }
  }

  #passWithRequests(ms) {
    this.caller.sendDuring(ms);
    this.operator.actDuring(ms);
    this.#pass(ms);
  }

  #strike(name, tab) {
    tab.route.machine.pass(() => {
      this.tell(`${name.toUpperCase()} (${tab.name})`);
      causes[name](tab, this);
    });
  }

  play() {
    const { dice, seed } = this;
    // Every third block of seeds plays the pairs again, with other timings.
    const paired = Math.floor(seed / pairSeeds) % 3 === 0;
    this.operator.begin();
    const first = this.open(paired ? { firefox: seed % 2 === 1 } : {});
    for (let more = dice.chance(0.04) ? 5 : dice.between(0, 2); more > 0; more--) {
      this.#pass(dice.scale(1, 500));
      this.open(dice.chance(0.3) ? { route: first.route } : {});
    }
    this.#passWithRequests(dice.chance(0.8) ? dice.between(1500, 4000) : dice.scale(1, 1500));

    const pair = [seed >> 1, Math.floor((seed >> 1) / names.length)].map((index) => names[index % names.length]);
    for (const name of paired ? pair : Array.from({ length: dice.between(3, 7) }, () => dice.pick(names))) {
      this.#strike(name, paired || dice.chance(0.6) ? first : dice.pick(this.tabs));
      this.#passWithRequests(dice.chance(0.5) ? dice.scale(1, 12_000) : dice.between(0, 5000));
    }
    while (!this.invariants.settled() || !this.holdDeadlines.settled()) {
      if (this.clock.now > longestStoryMs) throw new Error("a story that never settles");
      this.#pass(auditMs);
    }

    this.tell("EVERY TAB CLOSES");
    this.over = true;
    this.operator.finish();
    for (const tab of this.tabs) close(tab);
    this.clock.runUntil(this.clock.now + suspendedGoneMs + 2 * (readyMs + lingerMs));
    this.invariants.finished();
    this.commandInvariants.finished();
  }
}

function wording([at, line]) {
  const time = (at / 1000).toFixed(3).padStart(9);
  if (typeof line === "string") return `${time}  ${line}`;
  const { because: _, census, errors, activity, ...data } = line.data;
  return `${time}      server: ${line.kind} ${line.tab ?? ""} ${line.state ?? ""} ${JSON.stringify(data)}`;
}

/** Plays a seed. `failure` is null, or says what went wrong, how to replay it, and what led to it. */
export function simulate(seed) {
  const story = new Story(seed);
  const { excused } = story.invariants;
  try {
    story.play();
    return { failure: null, excused, outcomes: story.commandInvariants.outcomes, ends: story.holdInvariants.outcomes };
  } catch (error) {
    const what = error.name === "Violation" ? error.message : error.stack;
    const replay = `Replay it with: npm run simulate -- 1 --from ${seed}`;
    const told = [...story.lines, [story.clock.now, "FAILS"]].map(wording);
    return { failure: [`Seed ${seed}: ${what}`, replay, ...told].join("\n"), excused, outcomes: [], ends: [] };
  }
}
