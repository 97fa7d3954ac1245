// Those who hold tabs, close and restore them and end the room, and the users who leave work unsaved meanwhile.
import { defaultPolicy, endMs } from "@tabwatch/protocol";
import { Dice } from "./clock.ts";
import { room } from "./server.ts";

const retryMs = 1000;

export class Operator {
  policy = defaultPolicy;
  /** Every lease that it was given, by holder. */
  #leases = { agent: [], inspector: [] };

  /** It has dice of its own, so that a story without it is untouched by it. */
  constructor(story, mayAct) {
    this.story = story;
    this.dice = new Dice(~story.seed);
    this.active = mayAct && this.dice.chance(0.5);
  }

  traits() {
    const { dice } = this;
    return this.active ? { managed: dice.chance(0.5), user: dice.chance(0.8) ? "ada" : "bob" } : {};
  }

  begin() {
    if (!this.active) return;
    const { dice } = this;
    this.policy = {
      ...defaultPolicy,
      extras: dice.chance(0.3) ? "yield" : "keep",
      expect: dice.chance(0.5) ? { tabs: dice.between(1, 2), graceMs: dice.scale(1, 5000) } : null,
      releaseMs: dice.between(0, 8000),
      unviewedMs: dice.between(0, 10_000),
      unusedMs: dice.between(2000, 12_000),
      closeMs: dice.scale(100, 8000),
    };
    this.#ask(`the policy is ${JSON.stringify(this.policy)}`, [], (presence, now) => {
      presence.setPolicy(room, this.policy, now);
    });
  }

  /** Acts a few times: early in the next `ms`, and just before the cause that follows them. */
  actDuring(ms) {
    if (!this.active) return;
    const { dice, story } = this;
    const acts = [this.#hold, this.#hold, this.#release, this.#close, this.#type, this.#type];
    for (let left = dice.between(0, 3); left > 0; left--) {
      const act = dice.chance(0.06) ? this.#endRoom : dice.pick(acts);
      const afterMs = dice.chance(0.5) ? Math.max(0, ms - dice.scale(1, 3000)) : dice.scale(1, 8000);
      story.clock.after(afterMs, () => story.over || act.call(this, dice.pick(story.tabs).page));
    }
  }

  /** A tab has just been asked whether it would end, which is when a change of mind is hardest to honour. */
  offered(page) {
    const { dice, story } = this;
    if (!dice.chance(0.3)) return;
    const act = dice.pick([this.#hold, this.#type, this.#restore]);
    story.clock.after(dice.scale(1, 100), () => story.over || act.call(this, page));
  }

  /** Lets go of what would keep the room in memory. */
  finish() {
    if (!this.active) return;
    const { process, stored } = this.story.server;
    process.step((presence, now) => {
      presence.recall({ rooms: [stored.room], tabs: [] }, now);
      for (const { name, generation } of process.world.rooms.get(room).holders)
        presence.release(room, name, generation, now);
      presence.setPolicy(room, { expect: null }, now);
    });
  }

  #type(page) {
    const forMs = this.dice.scale(100, 30_000);
    page?.onMain(() => {
      if (page.ending.underWay) return;
      this.story.tell(`${page.id} has unsaved work for ${forMs} ms`);
      page.ending.unsaved.begin(forMs);
    });
  }

  #hold(page) {
    const { dice, story } = this;
    const name = dice.pick(Object.keys(this.#leases));
    const tabs = page && dice.chance(0.6) ? [page.identity.tab] : null;
    const holder = { name, tabs, viewing: dice.chance(0.3), ttlMs: dice.chance(0.8) ? dice.scale(100, 15_000) : null };
    this.#ask(`a hold: ${JSON.stringify(holder)}`, [], (presence, now, request) => {
      const { lease } = presence.hold(room, holder, now);
      story.holdInvariants.held(request, holder, lease);
      request.answered = () => this.#leases[name].push(lease);
    });
  }

  #release() {
    const { dice, story } = this;
    const name = dice.pick(Object.keys(this.#leases));
    const leases = this.#leases[name];
    if (leases.length === 0) return;
    const lease = dice.chance(0.6) ? leases.at(-1) : dice.pick(leases);
    this.#ask(`${name} releases lease ${lease}`, [], (presence, now) => {
      story.holdInvariants.released(name, lease, presence.release(room, name, lease, now));
    });
  }

  #close(page) {
    if (!page) return;
    const { dice, story } = this;
    const id = page.identity.tab;
    const force = dice.chance(0.3);
    this.#ask(`${id} is closed${force ? " by force" : ""}`, [id], (presence, now, request) => {
      if (presence.close(room, id, force, now).closesAt) story.holdInvariants.closed(request, id, force);
    });
    if (dice.chance(0.5)) story.clock.after(dice.between(0, this.policy.closeMs + 200), () => this.#restore(page));
  }

  #restore(page) {
    const id = page.identity.tab;
    this.#ask(`${id} is restored`, [id], (presence, now, request) => {
      this.story.holdInvariants.restored(request, id, presence.cancelClose(room, id, now));
    });
  }

  #endRoom() {
    const { story } = this;
    const force = this.dice.chance(0.4);
    this.#ask(`the room is ended${force ? " by force" : ""}`, [], (presence, now, { process }) => {
      const ids = presence.endRoom(room, force, now);
      story.holdInvariants.roomEnded(ids, force);
      const report = () => process.alive && story.holdInvariants.reported(presence.roomEnding(room, ids).answer);
      story.clock.after(endMs, report);
    });
  }

  /** Repeats a request until it is answered. A decision `stands` while no restart can have undone it. */
  #ask(what, tabs, decision) {
    const { story } = this;
    let done = false;
    const attempt = () => {
      if (done || story.over) return;
      const { process } = story.server;
      let committed = false;
      const request = { process, stands: () => committed || process.alive };
      process?.request(
        tabs,
        (presence, now) => {
          if (story.over) return;
          story.tell(what);
          decision(presence, now, request);
        },
        () => {
          done = committed = true;
          request.answered?.();
        },
      );
      story.clock.after(retryMs, attempt);
    };
    attempt();
  }
}
