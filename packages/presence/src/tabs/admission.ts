// Finds the tab that a load belongs to, and connects its socket.
import { closeBadFrame, closeOverLimit, closeReplaced, closeSuperseded, type Refusal } from "@tabwatch/protocol";
import { isResting, isWatchedOnly, refusalOfNew, reseat } from "./capacity.ts";
import { Deadlines } from "../util/wakeup.ts";
import { elect, leadOf, placeCandidate } from "../rooms/election.ts";
import { isBeingErased } from "../erasure/erase.ts";
import { applyPageStatus, applyStatus, beat, goodbye, signOfLife } from "./evidence.ts";
import { endToken, expiresInMs, hasTokenExpired } from "./tokens.ts";
import { order } from "../ending/offers.ts";
import { newLoad } from "../state/load.ts";
import type { Grant, Greeting, HashedIdentity, JoinRequest, PastLoad, Tab } from "../state/model.ts";
import { none } from "../util/none.ts";
import { newPath } from "../verdicts/proxies.ts";
import { maySeePeers } from "../rooms/peers.ts";
import { recordVerdict } from "../reconciler/verdict.ts";
import { addTab } from "../state/create.ts";
import { revisePast } from "./revisions.ts";
import { retire, standingOf } from "./succession.ts";
import { awaitToken, noteOtherUser, stopAwaitingToken } from "./unproven.ts";
import type { World } from "../state/world.ts";

const maxContenders = 16;

export const goodbyeKey = ({ secretHash, load }: Pick<HashedIdentity, "secretHash" | "load">) =>
  `${secretHash} ${load}`;

/** Whether there is a refusal. A load that came by signal alone hears of it when it says hello. */
function turnsAway(world: World, { greeting }: JoinRequest, refusal: Refusal | null) {
  if (refusal && greeting) world.refuse(greeting.socket, closeOverLimit, refusal.message, refusal.limit);
  return refusal !== null;
}

export function admit(world: World, newcomer: JoinRequest) {
  const { grant, greeting } = newcomer;
  if (isBeingErased(world, { room: newcomer.room, user: grant?.user, tabs: [newcomer.tab] })) {
    if (greeting) world.refuse(greeting.socket, closeOverLimit, "an erasure is under way");
    return;
  }
  const tab = world.tabOf(newcomer, greeting?.spareId);
  if (!tab) {
    if (grant && !turnsAway(world, newcomer, refusalOfNew(world, newcomer.room, grant)))
      create(world, newcomer.tab, newcomer, grant);
    return;
  }
  if (tab.secretHash !== newcomer.secretHash) return separate(world, newcomer, null);
  if (grant && grant.user !== tab.grant.user) {
    // The page lives on as another user's tab, so this one is over, unless its own socket says otherwise.
    if (greeting && !tab.socket && tab.load.id === newcomer.load)
      endToken(world, tab, closeReplaced, "another user signed in", "other-user");
    noteOtherUser(world, tab, newcomer);
    return separate(world, newcomer, null);
  }
  if (isWatchedOnly(grant ?? tab.grant) && turnsAway(world, newcomer, reseat(world, tab))) return;
  if (tab.load.id === newcomer.load) {
    tab.load.browser ??= newcomer.browser;
    if (greeting) connect(world, tab, greeting);
    else tab.load.beacon = true;
    return;
  }

  const past = tab.past.find((load) => load.id === newcomer.load);
  if (past) {
    if (!greeting) return;
    if (past.over) return world.refuse(greeting.socket, closeSuperseded, "this load is over");
    revisePast(
      world,
      tab,
      past,
      null,
      "The load came back after another had taken its place, and is now a tab of its own.",
    );
    return separate(world, newcomer, tab, past);
  }
  if (grant) contend(world, tab, newcomer);
  else if (!world.earlyGoodbyes.has(goodbyeKey(newcomer))) awaitToken(world, tab, newcomer);
}

function contend(world: World, tab: Tab, newcomer: JoinRequest) {
  const earlier = tab.contenders.find((contender) => contender.load === newcomer.load);
  const { greeting } = newcomer;
  // The tab's token has ended, and only a hello can show that this load has a good one.
  if (!greeting && (earlier || hasTokenExpired(world, tab.grant))) return;
  if (earlier?.greeting) world.refuse(earlier.greeting.socket, closeReplaced, "replaced by a newer socket");
  if (!earlier && tab.contenders.length >= maxContenders) return separate(world, newcomer, tab);

  // `reloadMs` counts back from `at`. A hello may be sent long after it was written.
  const arrival = { ...newcomer.arrival, reloadMs: (greeting ? earlier : newcomer)?.arrival.reloadMs };
  if (earlier) Object.assign(earlier, newcomer, { arrival, browser: earlier.browser ?? newcomer.browser });
  else tab.contenders = [...tab.contenders, { ...newcomer, arrival, at: world.now }];
  if (greeting) world.tabsBySocket.set(greeting.socket, tab);
  world.reply(tab, { t: "poke" });
  world.touchedTabs.add(tab);
}

export function settleContenders(world: World, tab: Tab, deadlines: Deadlines) {
  for (const contender of tab.contenders) {
    const standing = standingOf(world, tab, contender, deadlines);
    if (standing === "waiting") continue;
    tab.contenders = tab.contenders.filter((other) => other !== contender);
    if (standing === "copy") {
      separate(world, contender, tab);
      continue;
    }
    retire(world, tab, contender);
    world.hangUp(tab, closeReplaced, "a newer load has arrived");
    const from = tab.load.id;
    tab.load = loadOf(world, contender, false);
    tab.loads += 1;
    tab.row = null;
    world.journal("tab-reloaded", tab.room, tab.id, { load: tab.load.id, from, loads: tab.loads });
    begin(world, tab, contender);
    // The rest now stand against another load.
    const rest = tab.contenders.filter((other) => other.greeting || !tab.past.some(({ id }) => id === other.load));
    tab.contenders = none;
    for (const other of rest) admit(world, other);
    return;
  }
}

/** Gives the newcomer an id of its own. It learns that id from its welcome, so this waits for a hello. */
function separate(world: World, newcomer: JoinRequest, original: Tab | null, past?: PastLoad) {
  const { greeting } = newcomer;
  if (!greeting) return;
  const existing = world.tab(newcomer.room, greeting.spareId);
  if (existing) {
    const same = existing.secretHash === newcomer.secretHash && existing.grant.user === greeting.grant.user;
    if (same && existing.load.id === newcomer.load) connect(world, existing, greeting);
    else world.refuse(greeting.socket, same ? closeSuperseded : closeBadFrame, "this load belongs to another tab");
    return;
  }
  // A load that was the original's is no stranger, unless anyone could have made it up.
  const known = past && !isWatchedOnly(greeting.grant);
  if (!known && turnsAway(world, newcomer, refusalOfNew(world, newcomer.room, greeting.grant))) return;
  if (original) {
    if (original.load.unprovenHeir?.load === newcomer.load) stopAwaitingToken(world, original, 0);
    original.copies = [...original.copies, { load: newcomer.load, id: greeting.spareId }].slice(-maxContenders);
    world.journal("tab-duplicated", newcomer.room, greeting.spareId, { of: original.id, load: newcomer.load });
  }
  // The loads before it were the original's.
  const copy = { ...newcomer, arrival: { ...newcomer.arrival, before: [] } };
  const tab = create(world, greeting.spareId, copy, greeting.grant);
  tab.load.emitted = past?.emitted ?? 0;
  if (past?.skipped) tab.load.skipped = past.skipped;
  if (past?.forcedAs) order(world, tab, past.forcedAs, true);
}

const loadOf = (world: World, { load, arrival, browser }: JoinRequest, first: boolean) =>
  newLoad(load, { ...arrival, browser, first }, world.now, world.stamp);

function create(world: World, id: string, newcomer: JoinRequest, grant: Grant) {
  const tab = addTab(world, {
    room: newcomer.room,
    id,
    secretHash: newcomer.secretHash,
    createdStamp: world.uniqueStamp(),
    focusedStamp: null,
    grant,
    loads: 1,
    used: { held: false, viewed: false },
    closing: null,
    ending: null,
    load: loadOf(world, newcomer, true),
    past: newcomer.arrival.before?.map(({ load, over }) => ({ id: load, over, emitted: 0, row: null })) ?? none,
    verdict: { state: "loading", cause: null, gone: false, because: "", sinceStamp: world.stamp },
  });
  world.capacity.seat(tab);
  begin(world, tab, newcomer);
  return tab;
}

function begin(world: World, tab: Tab, newcomer: JoinRequest & { at?: number }) {
  const { greeting } = newcomer;
  tab.load.beacon = !greeting;
  world.amend(tab);
  // Ready means that the page can be talked to, which only its worker can show.
  if (greeting) connect(world, tab, greeting);
  else applyStatus(world, tab, { ...newcomer.status, rev: undefined, ready: false });
  // Its hello has waited, and its beats since then found no tab.
  if ((newcomer.at ?? world.now) < world.now) world.tell(tab, { t: "poke" });
  if (newcomer.laterStatus) applyPageStatus(world, tab, newcomer.laterStatus);
  recordVerdict(world, tab);

  const key = goodbyeKey(newcomer);
  const early = world.earlyGoodbyes.get(key);
  if (early) goodbye(world, tab, early);
  world.earlyGoodbyes.delete(key);
}

function connect(world: World, tab: Tab, { socket, hello, grant, browser }: Greeting) {
  const { load } = tab;
  if (load.departure?.kind === "goodbye") return world.refuse(socket, closeSuperseded, "this load is over");

  world.hangUp(tab, closeReplaced, "replaced by a newer socket");
  const resting = isResting(world, tab);
  if (load.lost?.code && !resting) {
    const gapMs = Math.round(world.now - load.lost.at);
    world.journal("tab-reconnected", tab.room, tab.id, { load: load.id, code: load.lost.code, gapMs });
  }
  const { user, can, tokenId, expiresStamp } = tab.grant;
  const sameGrant = user === grant.user && tokenId === grant.tokenId && expiresStamp === grant.expiresStamp;
  if (!sameGrant || `${can}` !== `${grant.can}`) world.store(tab);
  tab.grant = grant;
  const connection = {
    id: socket,
    beatMs: 0,
    toldAt: world.now,
    path: newPath(browser, hello.workerless),
    pingedAt: null,
    pongs: null,
    openedAt: world.now,
    synced: false,
  };
  tab.socket = connection;
  world.tabsBySocket.set(socket, tab);
  // While the browser is surely there, to learn how many pongs a ping gets.
  world.ping(connection, false);
  load.workerless = hello.workerless ?? false;
  load.lost = null;
  load.departure = null;
  load.report = null;

  signOfLife(world, tab);
  load.blindUntil = 0;
  applyStatus(world, tab, { ready: true, ...hello });
  // A client that gives no `seq` here counts its beats afresh on each socket.
  if (hello.seq === undefined) load.seq = -2;
  beat(world, tab, { ...hello, seq: hello.seq ?? -1, lagMs: hello.lagMs ?? 0 });

  if (!resting) recordVerdict(world, tab);
  placeCandidate(world, tab);
  elect(world, tab.home, new Deadlines(world.now));
  const lead = leadOf(tab);
  connection.beatMs = lead.beatMs;
  if (hello.nextMs === undefined) load.nextMs = lead.beatMs;
  world.touchedTabs.add(tab);
  world.tell(tab, {
    t: "welcome",
    tab: tab.id,
    ...lead,
    beacon: load.beacon,
    expiresInMs: expiresInMs(world, grant),
    ...(maySeePeers(tab) && { peers: true }),
  });
}
