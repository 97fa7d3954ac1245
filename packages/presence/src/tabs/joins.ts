// Records a load that has been admitted. What has to be decided about it is left to the reconciler, as tasks.

import { type Arrival, closeReplaced, closeSuperseded, type EndReason } from "@tabwatch/protocol";
import { addTab } from "../state/create.ts";
import type { Grant } from "../state/grant.ts";
import { newLoad } from "../state/load.ts";
import type { Tab, TabFacts } from "../state/model.ts";
import type { Contender, Greeting, JoinRequest } from "../state/requests.ts";
import { enrol } from "../state/room-policy.ts";
import { newPath, type Socket } from "../state/socket.ts";
import type { World } from "../state/world.ts";
import { none } from "../util/none.ts";
import { type Admission, maxContenders } from "./admission.ts";
import { applyStatus, beat, signOfLife } from "./evidence.ts";
import { keepLoad, pastWithCurrent } from "./succession.ts";
import { awaitToken, stopAwaitingToken } from "./unproven.ts";

export function recordJoin(world: World, request: JoinRequest, admission: Admission | null) {
  switch (admission?.as) {
    case "new-tab":
      return startLoad(world, createTab(world, request.tab, request, admission.grant, request.arrival.before), request);
    case "spare-id":
      return recordUnderSpareId(world, request, admission);
    case "current-load":
      return recordCurrentLoad(world, admission.tab, request);
    case "contender":
      return recordContender(world, admission.tab, request);
    case "unproven":
      return awaitToken(world, admission.tab, request);
  }
}

/** Makes a contender the tab's current load. `over` is what `endLoad` returned. */
export function recordSuccessor(world: World, tab: Tab, successor: Contender, over: boolean) {
  const from = tab.load.id;
  const load = newLoad(successor.load, false, successor, world.now, world.stamp);
  const url = successor.greeting?.hello.url ?? successor.status.url ?? null;
  // Firefox calls the reload of a crashed page a navigation.
  const unsure = !over && load.navigation === "navigate" && url === tab.load.url;
  const navigation = unsure ? null : load.navigation;
  keepLoad(world, tab, navigation);
  const edited = world.edit(tab, "quiet");
  edited.past = pastWithCurrent(tab, successor, over);
  world.hangUp(tab, closeReplaced, "a newer load has arrived");
  edited.load = load;
  world.editLoad(tab, "quiet").navigation = navigation;
  edited.loads += 1;
  edited.row = null;
  world.journal("tab-reloaded", tab.room, tab.id, { load: tab.load.id, from, loads: tab.loads, navigation, url });
  startLoad(world, tab, successor);
}

function createTab(world: World, id: string, request: JoinRequest, grant: Grant, before?: Arrival["before"]) {
  const facts: TabFacts = {
    room: request.room,
    id,
    secretHash: request.secretHash,
    createdStamp: world.uniqueStamp(),
    focusedStamp: null,
    grant,
    loads: 1,
    used: { held: false, viewed: false },
    closing: null,
    closes: none,
    stops: none,
    ending: null,
    past: before?.length ? before.map(({ load, over }) => ({ id: load, over, emitted: 0, row: null })) : none,
    verdict: { state: "loading", cause: null, gone: false, because: "", sinceStamp: world.stamp },
  };
  const tab = addTab(world, facts, newLoad(request.load, true, request, world.now, world.stamp));
  world.capacity.add(tab);
  enrol(world, tab.home);
  return tab;
}

function recordUnderSpareId(
  world: World,
  request: JoinRequest,
  { greeting, original, past }: Extract<Admission, { as: "spare-id" }>,
) {
  const { spareId: id, grant } = greeting;
  if (original) {
    if (original.load.unprovenSuccessor?.load === request.load) stopAwaitingToken(world, original, 0);
    world.edit(original, "quiet").copies = [...original.copies, { load: request.load, id }].slice(-maxContenders);
    world.journal("tab-duplicated", request.room, id, { of: original.id, load: request.load });
  }
  // It gets no past, because the loads before it were the original's.
  const tab = createTab(world, id, request, grant);
  // Browsers call a copy a reload, or a step in the history.
  if (original && !past) world.editLoad(tab, "quiet").navigation = "duplicate";
  if (past) {
    const load = world.editLoad(tab);
    load.emitted = past.emitted;
    load.skipped = past.skipped ?? load.skipped;
  }
  startLoad(world, tab, request, past?.forcedAs);
}

function recordCurrentLoad(world: World, tab: Tab, { browser, greeting }: JoinRequest) {
  const load = world.editLoad(tab, "quiet");
  load.browser ??= browser;
  if (greeting) connect(world, tab, greeting);
  else load.beacon = true;
}

function recordContender(world: World, tab: Tab, request: JoinRequest) {
  const earlier = tab.contenders.find((contender) => contender.load === request.load);
  const { greeting } = request;
  if (earlier?.greeting) world.refuse(earlier.greeting.socket, closeReplaced, "replaced by a newer socket");

  // `reloadMs` counts back from `at`. A hello may be sent long after it was written.
  const arrival = { ...request.arrival, reloadMs: (greeting ? earlier : request)?.arrival.reloadMs };
  const edited = world.edit(tab, "transient");
  if (earlier) Object.assign(earlier, request, { arrival, browser: earlier.browser ?? request.browser });
  else edited.contenders = [...tab.contenders, { ...request, arrival, at: world.now }];
  if (greeting) world.tabsBySocket.set(greeting.socket, tab);
  world.reply(tab, { t: "poke" });
}

/** Whether the load has waited for an id. Its beats in that time found no tab. */
export const hasWaited = ({ now }: World, { at }: JoinRequest & { at?: number }) => (at ?? now) < now;

function startLoad(world: World, tab: Tab, request: JoinRequest, forcedAs?: EndReason) {
  const { greeting } = request;
  world.editLoad(tab).beacon = !greeting;
  // Ready means that the page can be talked to, which only its worker can show.
  if (greeting) connect(world, tab, greeting);
  else applyStatus(world, tab, { ...request.status, rev: undefined, ready: false });
  if (tab.socket) tab.socket.helloIsOld = hasWaited(world, request);
  world.tasks.push({ kind: "new-load", tab, request, forcedAs });
}

const isSameGrant = (a: Grant, b: Grant) =>
  a === b ||
  (a.user === b.user &&
    a.app === b.app &&
    a.tokenId === b.tokenId &&
    a.expiresStamp === b.expiresStamp &&
    `${a.can}` === `${b.can}`);

function connect(world: World, tab: Tab, { socket: id, transport, hello, grant, browser }: Greeting) {
  if (tab.load.departure?.kind === "goodbye") return world.refuse(id, closeSuperseded, "this load is over");

  world.hangUp(tab, closeReplaced, "replaced by a newer socket");
  const throttled = world.isThrottled(tab);
  const load = world.editLoad(tab, "transient");
  // A tab that goes back to a WebSocket has lost nothing.
  const upgraded = load.transport === "http" && transport === "websocket" && load.lost?.code === closeReplaced;
  if (load.transport !== transport) world.editLoad(tab).transport = transport;
  if (load.lost?.code && !throttled && !upgraded) {
    const gapMs = Math.round(world.now - load.lost.at);
    world.journal("tab-reconnected", tab.room, tab.id, { load: load.id, code: load.lost.code, gapMs });
  }
  const socket: Socket = {
    id,
    beatMs: 0,
    followerBeatMs: undefined,
    slowestMs: 0,
    answersBy: Infinity,
    toldAt: world.now,
    path: newPath(browser, hello.workerless),
    pingedAt: null,
    pongs: null,
    openedAt: world.now,
    welcomedAt: Infinity,
    helloIsOld: false,
    synced: false,
    willList: hello.willList ?? false,
    awaitedList: null,
  };
  const edited = world.edit(tab, isSameGrant(tab.grant, grant) ? "transient" : "durable");
  edited.grant = grant;
  edited.socket = socket;
  world.tabsBySocket.set(id, tab);
  // The browser is surely there now, so this shows how many pongs a ping gets.
  world.ping(socket, false);
  load.workerless = hello.workerless ?? false;
  if (load.lost && load.lost.at <= world.resumedAt) world.shared.returns.note(world.now);
  load.lost = null;
  load.departure = null;
  load.report = null;

  signOfLife(world, tab);
  load.blindUntil = 0;
  applyStatus(world, tab, "ready" in hello ? hello : { ready: true, ...hello });
  // A client that gives no `seq` here counts its beats afresh on each socket.
  if (hello.seq === undefined) load.seq = -2;
  const { seq = -1, lagMs = 0, nextMs, activity } = hello;
  beat(world, tab, { seq, lagMs, nextMs, activity });
  world.tasks.push({ kind: "welcome", tab, socket, throttled, needsBeatMs: nextMs === undefined });
}
