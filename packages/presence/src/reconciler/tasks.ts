// Carries out the decisions that inputs have left, and decides between a tab's load and those that contend with it.

import { orderEnd } from "../ending/offers.ts";
import { dropCommand, dropMentions, dropRoom, dropTab, endErasedTab } from "../erasure/erase.ts";
import { reviewHang } from "../incidents/hangs.ts";
import { grantPace } from "../rooms/beats.ts";
import { leadOf, placeCandidate } from "../rooms/election.ts";
import { maySeePeers } from "../rooms/peers.ts";
import type { Tab } from "../state/model.ts";
import type { Contender } from "../state/requests.ts";
import type { Task } from "../state/tasks.ts";
import type { World } from "../state/world.ts";
import { admit, admitUnderSpareId } from "../tabs/admission.ts";
import { applyPageStatus } from "../tabs/evidence.ts";
import { hasWaited, recordJoin, recordSuccessor } from "../tabs/joins.ts";
import { applyEarlyGoodbye } from "../tabs/signals.ts";
import { endLoad, relationOf } from "../tabs/succession.ts";
import { expiresInMs } from "../tabs/tokens.ts";
import { none } from "../util/none.ts";
import { Wakeup } from "../util/wakeup.ts";
import { elect, moveLead } from "./lead.ts";
import { updateVerdict } from "./verdict.ts";

type TaskOf<Kind> = Extract<Task, { kind: Kind }>;

export function runTasks(world: World) {
  for (let task = world.tasks.shift(); task; task = world.tasks.shift()) {
    if (task.kind === "welcome") welcome(world, task);
    else if (task.kind === "new-load") judgeNewLoad(world, task);
    else if (task.kind === "lead") giveLead(world, task);
    else erase(world, task);
  }
}

/** Elects ahead of the room's turn, which sets its timer. */
function electNow(world: World, tab: Tab) {
  placeCandidate(world, tab);
  elect(world, tab.home, new Wakeup(world.now));
}

/** A welcome says whether the tab leads, so the verdict and the election come first. */
function welcome(world: World, { tab, socket, throttled, needsBeatMs }: TaskOf<"welcome">) {
  if (!throttled) updateVerdict(world, tab);
  electNow(world, tab);
  const { leader, term, beatMs } = leadOf(tab);
  socket.beatMs = beatMs;
  if (needsBeatMs) world.editLoad(tab, "transient").nextMs = beatMs;
  world.tell(tab, {
    t: "welcome",
    tab: tab.id,
    leader,
    term,
    beatMs,
    ...grantPace(tab, socket),
    beacon: tab.load.beacon,
    digests: true,
    expiresInMs: expiresInMs(world, tab.grant),
    ...(maySeePeers(tab) && { peers: true }),
  });
}

/** What the load said while it waited for an id is applied in order, so that its history starts before its goodbye. */
function judgeNewLoad(world: World, { tab, request, forcedAs }: TaskOf<"new-load">) {
  if (hasWaited(world, request)) world.tell(tab, { t: "poke" });
  if (request.laterStatus) applyPageStatus(world, tab, request.laterStatus);
  updateVerdict(world, tab);
  applyEarlyGoodbye(world, tab, request);
  if (forcedAs) orderEnd(world, tab, forcedAs, true);
}

function giveLead(world: World, { tab, claim }: TaskOf<"lead">) {
  moveLead(world, tab.home, tab, claim === undefined ? "operator" : "claimed");
  if (claim !== undefined) world.tell(tab, { t: "claimed", n: claim, granted: true });
}

function erase(world: World, { erasure, room: only }: TaskOf<"erase">) {
  for (const room of only === undefined ? world.rooms.values() : [world.rooms.get(only)]) {
    if (!room) continue;
    for (const tab of room.tabs.values()) {
      if (!erasure.claimsTab(tab)) continue;
      endErasedTab(world, tab);
      if (!tab.verdict.gone) updateVerdict(world, tab);
      dropTab(world, tab);
    }
    for (const command of room.commands.values()) if (erasure.claimsCommand(command)) dropCommand(world, command);
    if ("room" in erasure.target) {
      dropRoom(world, room);
      continue;
    }
    if (room.leader !== null && erasure.hasTab(room.name, room.leader))
      moveLead(world, room, room.eligible.first?.item(), "erased");
    dropMentions(world, erasure, room);
  }
}

/** Each contender becomes the tab's next load, becomes a tab of its own, or goes on waiting. */
export function settleContenders(world: World, tab: Tab, wakeup: Wakeup) {
  for (const contender of tab.contenders) {
    const relation = relationOf(world, tab, contender, wakeup);
    if (relation === "waiting") continue;
    world.edit(tab, "quiet").contenders = tab.contenders.filter((other) => other !== contender);
    if (relation === "successor") return replaceLoad(world, tab, contender);
    recordJoin(world, contender, admitUnderSpareId(world, contender, tab));
    runTasks(world);
  }
}

function replaceLoad(world: World, tab: Tab, successor: Contender) {
  const over = endLoad(world, tab, successor);
  // A load that ended badly gets its last verdict, and loses the lead. An ordinary reload does neither.
  if (!over || tab.verdict.gone) {
    updateVerdict(world, tab);
    electNow(world, tab);
  } else {
    reviewHang(world, tab, tab.verdict);
  }
  recordSuccessor(world, tab, successor, over);
  runTasks(world);

  // The other contenders now stand against another load, so they are admitted afresh.
  const others = tab.contenders.filter((other) => other.greeting || !tab.past.some(({ id }) => id === other.load));
  world.edit(tab, "quiet").contenders = none;
  for (const other of others) {
    recordJoin(world, other, admit(world, other));
    runTasks(world);
  }
}
