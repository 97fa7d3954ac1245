// A backend that sends commands, sends them again under the same id, and cancels some.
import { room } from "./server.ts";

const retryMs = 1000;

export class Caller {
  #sent = 0;

  constructor(story) {
    this.story = story;
  }

  /** Sends a few commands early in the next `ms`, and a few that are still on their way when it ends. */
  sendDuring(ms) {
    const { clock, dice } = this.story;
    for (let left = dice.between(0, 3); left > 0; left--) {
      const afterMs = dice.chance(0.6) ? Math.max(0, ms - dice.scale(1, 300)) : dice.scale(1, 5000);
      clock.after(afterMs, () => this.#send());
    }
  }

  #send() {
    const { clock, dice, server, tabs } = this.story;
    const id = `command${++this.#sent}`;
    const { page } = dice.pick(tabs);
    const order = {
      name: "work",
      argsJson: JSON.stringify({
        ms: dice.chance(0.5) ? 0 : dice.scale(1, 15_000),
        reports: dice.chance(0.5),
        throws: dice.chance(0.1),
      }),
      timeoutMs: dice.chance(0.3) ? dice.scale(1, 3000) : dice.between(3000, 40_000),
      wait: dice.chance(0.4),
      tab: dice.chance(0.35) ? page?.identity.tab : undefined,
      load: dice.chance(0.1) ? page?.id : undefined,
      term: dice.chance(0.15) ? server.stored.room?.term : undefined,
      caller: { id: "backend", role: "caller" },
      fingerprint: id,
    };
    const { caller: _, fingerprint, name, ...shown } = order;
    const submit = () =>
      this.#ask(id, order.tab, `sent ${JSON.stringify(shown)}`, (presence, now) =>
        presence.submit(room, id, order, now),
      );
    const cancel = () => this.#ask(id, undefined, "cancelled", (presence, now) => presence.cancel(room, id, now));
    submit();
    if (dice.chance(0.3)) clock.after(dice.scale(1, 3000), submit);
    if (dice.chance(0.3)) clock.after(dice.between(1, 60_000), submit);
    if (dice.chance(0.15)) clock.after(dice.scale(1, 5000), cancel);
  }

  /** Repeats a request until it is answered. */
  #ask(id, tab, what, decision) {
    const { story } = this;
    let answered = false;
    const attempt = () => {
      if (answered || story.over) return;
      story.server.process?.decide({ id, tab }, decision, (command) => {
        answered = true;
        if (command) story.commandInvariants.told(command);
      });
      story.clock.after(retryMs, attempt);
    };
    story.tell(`${id} is ${what}`);
    attempt();
  }
}
