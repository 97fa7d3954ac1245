// Turns the passing of time into evidence, which then stays with the load until a sign of life clears it.

import {
  beatSlackMs,
  closeTokenExpired,
  dialogMs,
  leavingMs,
  missedBeats,
  pongMs,
  readyMs,
  reloadMs,
  returnMs,
  successionAfterRestartMs,
  suspendedGoneMs,
  unreachableGoneMs,
} from "@tabwatch/protocol";
import type { Departure, Silence } from "../state/load.ts";
import type { Tab } from "../state/model.ts";
import type { Socket } from "../state/socket.ts";
import type { World } from "../state/world.ts";
import type { Wakeup } from "../util/wakeup.ts";
import { overdueOrSchedule } from "./grace.ts";
import { endToken } from "./tokens.ts";

/** Early enough that the pong, and the beat that a live page would follow it with, come before the verdict. */
const probeLeadMs = pongMs + beatSlackMs / 2;

export function departureDeadline(world: World, departure: Departure) {
  if (departure.kind === "dropped") return world.after(departure.stirredAt ?? departure.at, leavingMs);
  if (departure.kind === "goodbye" && departure.waitMs !== undefined)
    return world.after(departure.at, departure.waitMs);
  return world.after(departure.at, departure.kind === "goodbye" && departure.reload ? reloadMs : leavingMs);
}

function silentAt({ load: { heardAt, nextMs }, socket }: Tab) {
  const since = Math.max(heardAt ?? 0, socket?.welcomedAt ?? -Infinity);
  return Math.min(since + missedBeats * nextMs + beatSlackMs, socket?.answersBy ?? Infinity);
}

/** Puts off the look at a tab that has just beaten, so that a healthy one is never looked at. */
export function postpone(world: World, tab: Tab) {
  world.timers.set(tab.timer, Math.min(tab.dueAt, silentAt(tab) - probeLeadMs));
}

export function noteWelcome(world: World, tab: Tab) {
  if (tab.socket) tab.socket.welcomedAt = world.now;
  world.touch(tab);
}

/** `untilSilent` takes the deadlines that a beat puts off. */
export function applyTimeouts(world: World, tab: Tab, wakeup: Wakeup, untilSilent: Wakeup) {
  const { grant } = tab;
  const load = world.editLoad(tab, "quiet");
  if (tab.verdict.gone && load.expired) return;

  if (!load.departure && !tab.verdict.gone && grant.expiresStamp !== null) {
    const expiresAt = grant.expiresStamp - world.stampOffset;
    // A tab renews over its socket, so one without a socket gets the time to open one.
    if (
      tab.socket
        ? wakeup.dueOrSchedule(expiresAt)
        : overdueOrSchedule(world, tab, wakeup, world.after(Math.max(expiresAt, load.lost?.at ?? -Infinity), returnMs))
    ) {
      endToken(world, tab, closeTokenExpired, "token expired");
    }
  }
  if (load.departure) {
    const awaitsToken = load.unprovenSuccessor !== null && load.departure.kind === "goodbye";
    const finalAt = awaitsToken ? world.after(load.departure.at, readyMs) : departureDeadline(world, load.departure);
    if (!load.departure.final && overdueOrSchedule(world, tab, wakeup, finalAt))
      load.departure = { ...load.departure, final: true };
    return;
  }
  // It has not left, so the other is a copy.
  if (
    load.unprovenSuccessor &&
    overdueOrSchedule(world, tab, wakeup, load.unprovenSuccessor.at + successionAfterRestartMs)
  )
    load.unprovenSuccessor = null;
  if (load.frozenAt !== null) {
    load.expired = overdueOrSchedule(world, tab, wakeup, world.after(load.frozenAt, suspendedGoneMs));
    return;
  }
  if (
    load.dialog &&
    !load.dialog.overdue &&
    overdueOrSchedule(world, tab, wakeup, world.after(load.dialog.at, dialogMs))
  ) {
    // No verdict changes, so without a write the next writer would take the tab for healthy.
    world.editLoad(tab).dialog = { ...load.dialog, overdue: true };
  }
  const bootsFrom = load.dialogClosedAt ?? load.arrivedAt;
  if (!load.ready && !load.dialog)
    load.overslow ||= overdueOrSchedule(world, tab, wakeup, world.after(bootsFrom, readyMs));
  if (load.heardAt === null) {
    load.expired = overdueOrSchedule(world, tab, wakeup, world.after(bootsFrom, readyMs + unreachableGoneMs));
    // A tab that is given up cannot stay `busy`.
    if (load.expired && load.dialog) load.silence = { kind: "unreachable", at: world.now };
    return;
  }
  checkSilence(world, tab, untilSilent);
}

function checkSilence(world: World, tab: Tab, wakeup: Wakeup) {
  const load = world.editLoad(tab, "quiet");
  if (tab.socket) probe(world, tab, tab.socket, Math.max(silentAt(tab), load.graceUntil) - probeLeadMs, wakeup);
  const kind = overdueOrSchedule(world, tab, wakeup, silentAt(tab)) ? kindOfSilence(world, tab, wakeup) : null;
  if (kind && kind !== load.silence?.kind) load.silence = { kind, at: world.now };

  if (load.silence?.kind === "mute") {
    load.expired =
      load.visibility === "hidden" &&
      overdueOrSchedule(world, tab, wakeup, world.after(load.silence.at, suspendedGoneMs));
  } else if (load.silence) {
    load.expired = overdueOrSchedule(world, tab, wakeup, world.after(load.silence.at, unreachableGoneMs));
  }
}

function probe(world: World, tab: Tab, socket: Socket, from: number, wakeup: Wakeup) {
  if (socket.pingedAt !== null) return;
  if (!wakeup.dueOrSchedule(Math.max(from, socket.pongs ? socket.pongs.lastAt + tab.load.nextMs : from))) return;
  socket.pingedAt = world.now;
  world.ping(socket, true);
  // A hidden page with no Worker has throttled timers, but still answers a message.
  if (!socket.pongs) world.reply(tab, { t: "poke" });
}

/** Null while the answer is not in. */
function kindOfSilence(world: World, tab: Tab, wakeup: Wakeup): Silence["kind"] | null {
  const { load, socket } = tab;
  if (!socket) {
    if (load.silence && load.silence.kind !== "mute") return load.silence.kind;
    return load.awaited ? "not-returned" : "unreachable";
  }
  if (
    socket.pingedAt !== null &&
    overdueOrSchedule(world, tab, wakeup, socket.pingedAt + (socket.pongs ? missedBeats : 1) * pongMs, socket.pingedAt)
  ) {
    socket.pongs = null;
    return "unreachable";
  }
  // A browser that wakes answers the ping first and beats just after, which is no hang.
  return socket.pongs && overdueOrSchedule(world, tab, wakeup, socket.pongs.firstAt + pongMs) ? "mute" : null;
}
