// Stores each of a load's numbered events once, in whatever order they come, and acknowledges no other.
import { type ClientFrame, keptEmitGaps } from "@tabwatch/protocol";
import type { Gap, Load } from "../state/load.ts";
import type { Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import type { Writable } from "../state/writable.ts";

const holds = ([first, last]: Gap, n: number) => first <= n && n <= last;

function noteStored(load: Writable<Load>, n: number) {
  const { emitted, skipped } = load;
  load.emitted = Math.max(emitted, n);
  if (n === emitted + 1) return;
  const around = ([first, last]: Gap): Gap[] => [
    [first, n - 1],
    [n + 1, last],
  ];
  const before: readonly Gap[] = n > emitted ? [...skipped.gaps, [emitted + 1, n]] : skipped.gaps;
  const gaps = before.flatMap((gap) => (holds(gap, n) ? around(gap) : [gap])).filter(([first, last]) => first <= last);
  const dropped = gaps.length > keptEmitGaps ? gaps.shift() : undefined;
  load.skipped = { gaps, knownFrom: dropped ? dropped[1] + 1 : skipped.knownFrom };
}

export function receiveEmit(world: World, tab: Tab, { n, name, data = null }: Extract<ClientFrame, { t: "emit" }>) {
  const { load } = tab;
  const refuse = (error: string) => world.tell(tab, { t: "emitted", n, error });
  if (n < load.skipped.knownFrom)
    return refuse(`it may not be stored: its number is over the limit keptEmitGaps (${keptEmitGaps})`);
  if (n > load.emitted || load.skipped.gaps.some((gap) => holds(gap, n))) {
    if (!tab.grant.can.includes("emit")) return refuse('the token lacks "emit"');
    noteStored(world.editLoad(tab, "immediate"), n);
    world.journal("app-event", tab.room, tab.id, { name, data });
  }
  world.tell(tab, { t: "emitted", n });
}
