// Records what a tab's current load says. The reconciler draws the conclusions.
import {
  beatSlackMs,
  fastBeatMs,
  type Goodbye,
  hungMs,
  leavingMs,
  overdueMs,
  type PageStatus,
  type Pulse,
  slowBeatMs,
} from "@tabwatch/protocol";
import { noteBeat } from "../incidents/hangs.ts";
import type { Tab } from "../state/model.ts";
import { countPong } from "../state/socket.ts";
import type { World } from "../state/world.ts";
import { lagSinceDialog } from "../verdicts/dialog.ts";
import { browserAnswered } from "../verdicts/proxies.ts";
import { browserSpeaksFor } from "../verdicts/transports.ts";
import { postpone } from "./timeouts.ts";
import { hasTokenExpired, refuseReturn } from "./tokens.ts";
import { doubtsBeat } from "./webkit.ts";

/**
 * Whether a tab that is heard now still has its socket. Over HTTP nothing closes a connection that the tab gave up
 * while the server was away, so the polls that were waiting to be read do not show that.
 */
const holdsSocket = (world: World, { socket, load }: Tab) =>
  !!socket && (browserSpeaksFor(load) || world.now > Math.max(socket.openedAt, world.resumedAt) + beatSlackMs);

export function signOfLife(world: World, tab: Tab) {
  const { socket } = tab;
  const load = world.editLoad(tab, "quiet");
  // After a gap, old beats arrive in a burst, and a beacon sent during it is lost.
  if (load.heardAt !== null && world.now - load.heardAt > load.nextMs + fastBeatMs) {
    load.blindUntil = world.now + leavingMs;
  }
  if (load.silence || load.expired) {
    // It is the first of its room to be back.
    if (tab.home.eligible.first === undefined) world.editRoom(tab.home, "quiet").allSilentAt = world.now;
    world.editLoad(tab, "transient").silence = null;
    load.expired = false;
  }
  // With no socket yet it may still be backing off, and its next beat may be late.
  if (load.graceUntil !== 0 && holdsSocket(world, tab)) world.editLoad(tab, "transient").graceUntil = 0;
  // The database may have it down as unheard.
  if (!socket) world.touch(tab);
  load.heardAt = world.now;
  if (load.awaited && !socket) world.shared.returns.note(world.now);
  load.awaited = false;
  if (socket) {
    socket.answersBy = Infinity;
    socket.helloIsOld = false;
  }
  if (socket && (socket.pingedAt !== null || socket.pongs)) {
    socket.pingedAt = null;
    socket.pongs = null;
    world.touch(tab);
  }
}

/** Whether a beat shows that the page outlived its departure, if it has one. */
function survives(world: World, tab: Tab, socketDown: boolean) {
  const { departure } = tab.load;
  if (!departure) return true;
  if (departure.kind !== "dropped") return false;
  const stirredAt = departure.stirredAt ?? world.now;
  world.editLoad(tab, "quiet").departure = { ...departure, stirredAt };
  // One beat may have been in flight as the page died. A second one was not.
  if (!socketDown && world.now - stirredAt < beatSlackMs) return false;
  const load = world.editLoad(tab);
  load.departure = null;
  load.report = null;
  return true;
}

export function beat(world: World, tab: Tab, pulse: Pulse, status?: PageStatus, socketDown = false) {
  const load = world.editLoad(tab, "quiet");
  if (pulse.seq <= load.seq) return;
  load.seq = pulse.seq;
  if (!survives(world, tab, socketDown)) return;
  if (!tab.socket && refuseReturn(world, tab)) return;
  if (doubtsBeat(world, tab, pulse, status)) return;

  // A beat by HTTP may have left before the tab knew that its socket was lost.
  const slowestMs = Math.max(slowBeatMs, tab.socket?.slowestMs ?? load.nextMs);
  const nextMs = Math.min(Math.max(pulse.nextMs ?? (tab.socket?.beatMs || load.nextMs), fastBeatMs), slowestMs);
  const activity = pulse.activity ?? null;
  // A healthy tab's ordinary beat only moves its timer.
  const ordinary =
    tab.verdict.state === "present" &&
    pulse.lagMs < overdueMs &&
    nextMs === load.nextMs &&
    !activity &&
    tab.contenders.length === 0;
  if (!ordinary) world.touch(tab);

  const { heardAt } = load;
  signOfLife(world, tab);
  // A page that goes on beating has disproved its crash report, which must not wait for the socket's next loss.
  if (load.report && (tab.verdict.gone || world.now - (tab.socket?.reportedAt ?? Infinity) > leavingMs)) {
    world.editLoad(tab).report = null;
  }
  if (status) applyStatus(world, tab, status);
  load.lagMs = lagSinceDialog(load, pulse.lagMs, world.now);
  load.activity = activity;
  if (load.lagMs >= hungMs || load.incidents) noteBeat(world, tab, heardAt);
  load.nextMs = nextMs;
  if (ordinary) postpone(world, tab);
}

function applyDialog(world: World, tab: Tab, open: boolean) {
  if (open === (tab.load.dialog !== null)) return;
  const load = world.editLoad(tab);
  load.dialog = open ? { at: world.now, overdue: false } : null;
  if (open) return;
  load.dialogClosedAt = world.now;
  load.lagMs = 0;
  if (load.heardAt !== null) signOfLife(world, tab);
}

export function applyStatus(world: World, tab: Tab, status: PageStatus) {
  // Also from the same revision, which a writer that knows no dialogs may have taken.
  if (status.dialog !== undefined && (status.rev ?? Infinity) >= tab.load.rev) applyDialog(world, tab, status.dialog);
  if (status.rev !== undefined && status.rev <= tab.load.rev) return;
  const load = world.editLoad(tab);
  load.rev = status.rev ?? load.rev;
  load.visibility = status.visibility ?? load.visibility;
  load.ready = status.ready ?? load.ready;
  load.printing = status.printing ?? load.printing;
  load.unsaved = status.unsaved ?? load.unsaved;
  load.url = status.url ?? load.url;
  load.place = status.place ?? load.place;
  load.labels = status.labels ?? load.labels;
  if (status.focused) world.edit(tab).focusedStamp = world.stamp;
  if (status.frozen) load.frozenAt ??= world.now;
  else if (status.frozen === false && load.frozenAt !== null) {
    load.frozenAt = null;
    load.thawedAt = world.now;
    // Only a main thread that runs can say so, whatever the last beat before the freeze said.
    load.lagMs = 0;
    if (load.heardAt !== null) signOfLife(world, tab);
  }
  // A page that is being shut down hides first, and that beacon can lose the race with the close.
  if (load.departure?.kind === "dropped" && load.visibility === "hidden" && !load.departure.doubt)
    load.departure = { ...load.departure, doubt: "while-hidden" };
}

/** A status from the page itself. Only its worker can show that it is ready. */
export function applyPageStatus(world: World, tab: Tab, status: PageStatus) {
  // The page may be another user's by now.
  if (tab.grant.ended) return;
  if (tab.load.heardAt !== null) return applyStatus(world, tab, status);
  // Half a revision puts these in order, and leaves the worker's telling of the same one as news.
  applyStatus(world, tab, { ...status, rev: status.rev && status.rev - 0.5, ready: false });
}

/** A tab that had no socket when its token expired has no departure for it yet. */
function tokenEndOf(world: World, { load, grant }: Tab) {
  if (load.departure?.kind === "token-ended") return load.departure.token ?? "lapsed";
  return hasTokenExpired(world, grant) ? "lapsed" : undefined;
}

export function goodbye(world: World, tab: Tab, { cause, reload = false }: Goodbye) {
  if (tab.load.departure?.kind === "goodbye") return;
  // Written even if the tab is throttled. Otherwise the next writer could take the socket's close for a crash.
  const load = world.editLoad(tab, "immediate");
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
  load.graceUntil = 0;
  world.touch(tab);
}

export function pong(world: World, tab: Tab) {
  const { socket } = tab;
  if (!socket) return;
  countPong(socket.path);
  if (socket.pingedAt === null || !browserAnswered(socket.path, tab.load)) return;
  socket.pingedAt = null;
  socket.pongs = { firstAt: socket.pongs?.firstAt ?? world.now, lastAt: world.now };
  world.touch(tab);
}
