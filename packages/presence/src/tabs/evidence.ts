// Records what a tab's current load says and what its socket does. The reconciler draws the conclusions.
import {
  beatSlackMs,
  closeGoingAway,
  closeRestarting,
  fastBeatMs,
  type Goodbye,
  leavingMs,
  overdueMs,
  type PageStatus,
  type Pulse,
  returnMs,
  slowBeatMs,
} from "@tabwatch/protocol";
import { lagSinceDialog } from "../verdicts/dialog.ts";
import { crashesWithBareClose } from "../verdicts/browsers.ts";
import { excuse, noteLoss } from "./grace.ts";
import { endOf, hasTokenExpired, refuseReturn } from "./tokens.ts";
import { postpone } from "./timeouts.ts";
import type { Doubt } from "../state/load.ts";
import type { Tab } from "../state/model.ts";
import { heapWasFull } from "../verdicts/out-of-memory.ts";
import { browserAnswered, countPong, endsAtProxy } from "../verdicts/proxies.ts";
import { doubtsBeat } from "./webkit.ts";
import type { World } from "../state/world.ts";

const closeNormal = 1000;
const closeNoStatus = 1005;
const firefoxCrashReason = "Child was killed";
/** Bun's word for the close frame of Caddy before 2.7. That sends the browser a 1001 too, whose echo may get through. */
const unmaskedCloseReason = "Received an incorrectly masked frame";

export function signOfLife(world: World, tab: Tab) {
  const { load, socket } = tab;
  // After a gap, old beats arrive in a burst, and a beacon sent during it is lost.
  if (load.heardAt !== null && world.now - load.heardAt > load.nextMs + fastBeatMs) {
    load.blindUntil = world.now + leavingMs;
  }
  if (load.silence || load.expired) {
    // It is the first of its room to be back.
    if (tab.home.eligible.first === undefined) tab.home.allSilentAt = world.now;
    load.silence = null;
    load.expired = false;
    world.touchedTabs.add(tab);
  }
  // With no socket yet it may still be backing off, and its next beat may be late.
  if (socket && load.excusedUntil !== 0) {
    load.excusedUntil = 0;
    world.touchedTabs.add(tab);
  }
  // The database may have it down as unheard.
  if (!socket) world.touchedTabs.add(tab);
  load.heardAt = world.now;
  load.awaited = false;
  if (socket && (socket.pingedAt !== null || socket.pongs)) {
    socket.pingedAt = null;
    socket.pongs = null;
    world.touchedTabs.add(tab);
  }
}

/** Whether a beat shows that the page outlived its departure, if it has one. */
function survives(world: World, tab: Tab, socketDown: boolean) {
  const { departure } = tab.load;
  if (!departure) return true;
  if (departure.kind !== "dropped") return false;
  departure.stirredAt ??= world.now;
  // One beat may have been in flight as the page died. A second one was not.
  if (!socketDown && world.now - departure.stirredAt < beatSlackMs) return false;
  tab.load.departure = null;
  tab.load.report = null;
  world.amend(tab);
  return true;
}

export function beat(world: World, tab: Tab, pulse: Pulse, status?: PageStatus, socketDown = false) {
  const { load } = tab;
  if (pulse.seq <= load.seq) return;
  load.seq = pulse.seq;
  if (!survives(world, tab, socketDown)) return;
  if (!tab.socket && refuseReturn(world, tab)) return;
  if (doubtsBeat(world, tab, pulse, status)) return;

  const nextMs = Math.min(Math.max(pulse.nextMs ?? (tab.socket?.beatMs || load.nextMs), fastBeatMs), slowBeatMs);
  const activity = pulse.activity ?? null;
  // A healthy tab's ordinary beat only moves its timer.
  const ordinary =
    tab.verdict.state === "present" &&
    pulse.lagMs < overdueMs &&
    nextMs === load.nextMs &&
    !activity &&
    tab.contenders.length === 0;
  if (!ordinary) world.touchedTabs.add(tab);

  signOfLife(world, tab);
  // A page that goes on beating has disproved its crash report, which must not wait for the socket's next loss.
  if (load.report && (tab.verdict.gone || world.now - (tab.socket?.reportedAt ?? Infinity) > leavingMs)) {
    load.report = null;
    world.amend(tab);
  }
  if (status) applyStatus(world, tab, status);
  load.lagMs = lagSinceDialog(load, pulse.lagMs, world.now);
  load.nextMs = nextMs;
  load.activity = activity;
  if (ordinary) postpone(world, tab);
}

function applyDialog(world: World, tab: Tab, open: boolean) {
  const { load } = tab;
  if (open === (load.dialog !== null)) return;
  load.dialog = open ? { at: world.now, overdue: false } : null;
  world.amend(tab);
  if (open) return;
  load.dialogClosedAt = world.now;
  load.lagMs = 0;
  if (load.heardAt !== null) signOfLife(world, tab);
}

export function applyStatus(world: World, tab: Tab, status: PageStatus) {
  const { load } = tab;
  // Also from the same revision, which a writer that knows no dialogs may have taken.
  if (status.dialog !== undefined && (status.rev ?? Infinity) >= load.rev) applyDialog(world, tab, status.dialog);
  if (status.rev !== undefined && status.rev <= load.rev) return;
  load.rev = status.rev ?? load.rev;
  load.visibility = status.visibility ?? load.visibility;
  load.ready = status.ready ?? load.ready;
  load.printing = status.printing ?? load.printing;
  load.unsaved = status.unsaved ?? load.unsaved;
  load.url = status.url ?? load.url;
  load.place = status.place ?? load.place;
  load.labels = status.labels ?? load.labels;
  if (status.focused) tab.focusedStamp = world.stamp;
  if (status.frozen) load.frozenAt ??= world.now;
  else if (status.frozen === false && load.frozenAt !== null) {
    load.frozenAt = null;
    load.thawedAt = world.now;
    // Only a main thread that runs can say so, whatever the last beat before the freeze said.
    load.lagMs = 0;
    if (load.heardAt !== null) signOfLife(world, tab);
  }
  // A page that is being shut down hides first, and that beacon can lose the race with the close.
  if (load.departure?.kind === "dropped" && load.visibility === "hidden") load.departure.doubt ??= "while-hidden";
  world.amend(tab);
}

/** A status from the page itself. Only its worker can show that it is ready. */
export function applyPageStatus(world: World, tab: Tab, status: PageStatus) {
  // The page may be another user's by now.
  if (endOf(tab.grant)) return;
  if (tab.load.heardAt !== null) return applyStatus(world, tab, status);
  // Half a revision keeps these in order, and leaves the worker's telling of the same one as news.
  applyStatus(world, tab, { ...status, rev: status.rev && status.rev - 0.5, ready: false });
}

/** A tab that had no socket when its token expired has no departure for it yet. */
function tokenEndOf(world: World, { load, grant }: Tab) {
  if (load.departure?.kind === "token-ended") return load.departure.token ?? "lapsed";
  return hasTokenExpired(world, grant) ? "lapsed" : undefined;
}

export function goodbye(world: World, tab: Tab, { cause, reload = false }: Goodbye) {
  const { load } = tab;
  if (load.departure?.kind === "goodbye") return;
  load.departure = {
    kind: "goodbye",
    at: world.now,
    final: tab.verdict.gone || cause === "ended",
    cause,
    reload,
    endedAs: tab.ending?.reason,
    // The SDK stops when its token ends, with the goodbye of an app that disconnects.
    token: cause === "disconnected" ? tokenEndOf(world, tab) : undefined,
  };
  load.excusedUntil = 0;
  // Even for a tab that rests: without it, the next writer could take the drop for a crash.
  world.changes.tabs.add(tab);
  world.amend(tab);
}

export function pong(world: World, tab: Tab) {
  const { socket } = tab;
  if (!socket) return;
  countPong(socket.path);
  if (socket.pingedAt === null || !browserAnswered(socket.path, tab.load)) return;
  socket.pingedAt = null;
  socket.pongs = { firstAt: socket.pongs?.firstAt ?? world.now, lastAt: world.now };
  world.touchedTabs.add(tab);
}

function doubtAbout(world: World, { load }: Tab, likeCrash: boolean): Doubt | null {
  const hidden = load.visibility === "hidden";
  // A browser that closes a tab answers its dialog first, and may not wait for its goodbye.
  if (load.dialog || world.now - (load.dialogClosedAt ?? -Infinity) < leavingMs) return "unobserved";
  if (load.lagMs >= overdueMs || (load.silence?.kind === "mute" && !hidden)) return "while-hung";
  if (hidden || load.frozenAt !== null) return "while-hidden";
  const silent = world.now - (load.heardAt ?? 0) > load.nextMs + fastBeatMs;
  const couldMissGoodbye = world.paused || silent || world.now < load.blindUntil || !load.beacon;
  return couldMissGoodbye || !likeCrash ? "unobserved" : null;
}

export function socketClosed(world: World, tab: Tab, code: number, reason: string) {
  const { load, socket } = tab;
  tab.socket = null;
  if (reason === unmaskedCloseReason) world.proxyClosedAt = world.now;
  load.lost = { at: world.now, code: code === closeRestarting ? null : code };
  world.touchedTabs.add(tab);
  if (load.departure) return;
  // A standby that was forwarding this socket is restarting.
  if (code === closeRestarting) return excuse(world, tab, returnMs);

  // Such a proxy may put any code on a connection that it has lost.
  const maybeProxys = socket !== null && endsAtProxy(socket.path, load) && reason !== firefoxCrashReason;
  if (!maybeProxys && (code === closeGoingAway || code === closeNormal || code === closeNoStatus)) {
    const thawing =
      tab.verdict.state === "suspended" || (load.thawedAt !== null && world.now - load.thawedAt < leavingMs);
    // Chromium's 1001 gives no reason, and a proxy's may.
    const likeCrash = code === closeGoingAway && reason === "" && crashesWithBareClose(load.browser);
    const doubt = doubtAbout(world, tab, likeCrash);
    load.departure = { kind: "dropped", at: world.now, final: false, doubt, thawing, stirredAt: null, likeCrash };
    // A hidden page with a full heap is also the first to be discarded.
    if (likeCrash && doubt === "while-hung" && load.visibility === "visible" && heapWasFull(load, world.stamp))
      load.departure.crashSign = "heap";
    world.amend(tab);
    if (reason === firefoxCrashReason) {
      load.report ??= "reported";
      return;
    }
  }
  noteLoss(world, tab);
}
