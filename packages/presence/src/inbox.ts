// Takes a frame or a signal to the load that it is about.

import {
  type ClientFrame,
  keepAliveMs,
  type LimitName,
  type Signal,
  type SignalAnswer,
  slowBeatMs,
} from "@tabwatch/protocol";
import { goodbyeKey } from "./tabs/admission.ts";
import { isResting, reseat } from "./tabs/capacity.ts";
import { receiveAccept, receiveHandlers, receiveProgress, receiveResult } from "./commands/replies.ts";
import { claim } from "./rooms/election.ts";
import { receiveEmit } from "./tabs/emits.ts";
import { applyPageStatus, beat, goodbye } from "./tabs/evidence.ts";
import { crashes } from "./verdicts/explain.ts";
import { receiveEndAnswer } from "./ending/offers.ts";
import type { CrashCause } from "./state/load.ts";
import type { HashedIdentity, Tab } from "./state/model.ts";
import { revisePast } from "./tabs/revisions.ts";
import { receiveCensus, receiveError } from "./tabs/samples.ts";
import { nextLoadMs, stopAwaitingToken } from "./tabs/unproven.ts";
import type { World } from "./state/world.ts";

/** Hellos and tokens are verified by the shell first, and come in by their own doors. */
export type TabFrame = Exclude<ClientFrame, { t: "hello" | "token" }>;
export type LoadSignal = Exclude<Signal, { t: "arrive" | "wait" }>;

const maxEarlyGoodbyes = 10_000;

export function receiveFrame(world: World, tab: Tab, frame: TabFrame) {
  const { socket } = tab;
  switch (frame.t) {
    case "beat":
      beat(world, tab, frame, frame.status);
      if (socket && (tab.home.leader === tab.id || world.now - socket.toldAt > keepAliveMs - 2 * slowBeatMs)) {
        socket.toldAt = world.now;
        world.reply(tab, { t: "ack", seq: frame.seq });
      }
      return;
    case "goodbye":
      return goodbye(world, tab, frame);
    case "census":
      return receiveCensus(world, tab, frame.sample);
    case "error":
      return receiveError(world, tab, frame.error);
    case "claim":
      return world.tell(tab, { t: "claimed", n: frame.n, granted: claim(world, tab) });
    case "handlers":
      return receiveHandlers(world, tab, frame);
    case "accept":
      return receiveAccept(world, tab, frame);
    case "progress":
      return receiveProgress(world, tab, frame);
    case "result":
      return receiveResult(world, tab, frame);
    case "end-answer":
      return receiveEndAnswer(world, tab, frame);
    case "emit":
      return receiveEmit(world, tab, frame);
  }
}

export function receiveSignal(
  world: World,
  sender: HashedIdentity,
  signal: LoadSignal,
): SignalAnswer & { limit?: LimitName } {
  const found = world.tabOf(sender);
  const tab = found?.secretHash === sender.secretHash ? found : undefined;
  const refusal = tab && reseat(world, tab);
  if (refusal) return { socket: false, leader: false, problem: refusal.message, limit: refusal.limit };

  if (tab?.load.id === sender.load) {
    if (signal.t === "beat") beat(world, tab, signal, signal.status, signal.down);
    else if (signal.t === "goodbye") goodbye(world, tab, signal);
    else if (signal.t === "destroyed") {
      tab.load.destroyed = true;
      world.amend(tab);
    } else {
      tab.load.beacon = true;
      applyPageStatus(world, tab, signal.status);
    }
    return { socket: tab.socket !== null, leader: tab.home.leader === tab.id };
  }

  const contender = tab?.contenders.find(({ load }) => load === sender.load);
  if (contender && signal.t === "status" && (signal.status.rev ?? 0) >= (contender.laterStatus?.rev ?? 0)) {
    contender.laterStatus = signal.status;
  }

  if (signal.t === "goodbye") {
    if (tab?.load.unprovenHeir?.load === sender.load) stopAwaitingToken(world, tab, nextLoadMs(signal));
    const past = tab?.past.find((load) => load.id === sender.load);
    if (tab && past) {
      past.over = true;
      revisePast(
        world,
        tab,
        past,
        { state: "closed", cause: signal.cause === "ended" ? "goodbye" : signal.cause },
        "Its goodbye arrived late.",
      );
    } else {
      const { earlyGoodbyes } = world;
      const key = goodbyeKey(sender);
      earlyGoodbyes.delete(key);
      earlyGoodbyes.set(key, { t: "goodbye", cause: signal.cause, reload: signal.reload, at: world.now });
      if (earlyGoodbyes.size > maxEarlyGoodbyes) earlyGoodbyes.delete(earlyGoodbyes.keys().next().value as string);
    }
  }
  return { socket: false, leader: false };
}

export function receiveReport(world: World, tab: Tab, loadId: string, cause: CrashCause) {
  if (reseat(world, tab)) return;
  if (tab.load.id === loadId) {
    tab.load.report = cause;
    if (tab.socket) tab.socket.reportedAt = world.now;
    return world.amend(tab);
  }
  const past = tab.past.find((load) => load.id === loadId);
  if (past && !isResting(world, tab)) revisePast(world, tab, past, { state: "crashed", cause }, `${crashes[cause]}.`);
}
