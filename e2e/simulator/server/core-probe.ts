// The only file that looks inside the core, for what cannot be seen from outside: an event before it is committed,
// and what the core holds in memory at that moment. It changes nothing that the core does.
import type { JournalEvent } from "@tabwatch/presence";
import type { Engine } from "@tabwatch/server/engine/engine";
import { World } from "../../../packages/presence/src/state/world.ts";
import { fail, type Stage } from "../base/stage.ts";

const maxTimersInOneStep = 10_000;

/** The engine does not hand out its core's state, so this notes which one answers a question. */
function worldOf(engine: Engine) {
  const { tab } = World.prototype;
  let found: World | undefined;
  World.prototype.tab = function () {
    found = this;
    return undefined;
  };
  engine.step((presence) => presence.knows("", ""));
  World.prototype.tab = tab;
  return found as World;
}

export class CoreProbe {
  readonly #world: World;
  #seen = { events: [] as JournalEvent[], count: 0 };
  #timersSet = 0;

  constructor(
    stage: Stage,
    engine: Engine,
    private readonly decided: (event: JournalEvent) => void,
  ) {
    const world = worldOf(engine);
    this.#world = world;
    const set = world.timers.set.bind(world.timers);
    world.timers.set = (timer, at) => {
      if (++this.#timersSet > maxTimersInOneStep) fail("a step of the core that never ends");
      set(timer, at);
    };
    const step = engine.step.bind(engine);
    const look = () => this.#look();
    engine.step = (input) =>
      step((presence, now) => {
        this.#timersSet = 0;
        const result = input(presence, now);
        if (presence.hasBatch) stage.guard(look);
        return result;
      });
  }

  /** Passes on the events that are new. */
  #look() {
    const { events } = this.#world.changes;
    if (events !== this.#seen.events) this.#seen = { events, count: 0 };
    while (this.#seen.count < events.length) this.decided(events[this.#seen.count++] as JournalEvent);
    this.check();
  }

  /** What must hold after every step. */
  check() {
    const world = this.#world;
    const { openTabs, openTabCount, missingRooms } = world.totals;
    const left: Record<string, number> = { ...openTabs, openTabCount, missingRooms };
    const count = (name: string) => {
      left[name] = (left[name] ?? 0) - 1;
    };
    for (const { name, leader, eligible, tabs, missingStamp } of world.rooms.values()) {
      for (const { verdict } of tabs.values()) {
        if (verdict.gone) continue;
        count(verdict.state);
        count("openTabCount");
      }
      if (missingStamp !== null) count("missingRooms");
      const wrong = leader === null ? eligible.first : tabs.get(leader)?.verdict.gone !== false;
      if (wrong && !world.paused) fail(`a room without its leader: that of ${name} is ${leader}`);
    }
    if (Object.values(left).some((count) => count !== 0)) fail(`the totals are off by ${JSON.stringify(left)}`);
  }

  tab(room: string, id: string) {
    const tab = this.#world.tab(room, id);
    return tab && { id, load: tab.load.id, verdict: tab.verdict, toldToEnd: tab.ending !== null };
  }

  leader(room: string) {
    return this.tab(room, this.#world.rooms.get(room)?.leader ?? "");
  }

  hasUnsettledCommand(room: string, tab: string) {
    const commands = this.#world.rooms.get(room)?.commands.values() ?? [];
    return [...commands].some(({ bound, settlement }) => bound?.tab === tab && !settlement);
  }

  get memory() {
    const { rooms, tabsBySocket, timers } = this.#world;
    return { rooms: rooms.size, sockets: tabsBySocket.size, timers: timers.nextAt !== Infinity };
  }
}
