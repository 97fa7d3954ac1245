import type { PageError, Peer, ServerFrame } from "@tabwatch/protocol";
import {
  closeInvalidToken,
  closeSuperseded,
  fastBeatMs,
  keptSamples,
  leaderTrustMs,
} from "@tabwatch/protocol/constants";
import { clock, dom, later, now, toJson } from "../base/builtins.ts";
import { addTo, attempt, failure, warn } from "../base/errors.ts";
import type { FromWorker, ToWorker } from "../base/messages.ts";
import type { Connection, Events, Options, Tab, TabwatchError } from "../base/types.ts";
import { createCommands } from "../commands/handlers.ts";
import { upload } from "../commands/upload.ts";
import { createActivities } from "./activities.ts";
import { paceCensus, watchErrors } from "./census.ts";
import { cleanLabels, currentPlace, serverUrl, shortText, urlCleaner } from "./describe.ts";
import { createEnding } from "./ending.ts";
import { createHandle } from "./handle.ts";
import { listen } from "./listen.ts";
import { beginLoad, type Load } from "./load.ts";
import { createBuildWatch } from "./new-build.ts";
import { watchOffline } from "./offline.ts";
import { fetchOwnPage } from "./own-page.ts";
import { askTabsToWait } from "./pending-token.ts";
import { createRequests, type Request } from "./requests.ts";
import { patienceMs } from "./retry.ts";
import { isEveryTabEnding, leaveRoom, nextTurn, takeRoom } from "./rooms.ts";
import { fetchToken, roomOf } from "./tokens.ts";
import { addUnsavedCheck, isAnyUnsaved, watchTyping } from "./unsaved.ts";

/** Who calls `connect`: a copy of the SDK, or a script tag. */
type Caller = { owner: object; turn?: number };

/** `renew` replaces a token that is a string. */
export function connectPage(options: Options, { owner, turn = nextTurn() }: Caller) {
  const { url, scrubUrl, waitForReady, build, workerUrl, crashReports } = options ?? {};
  let source = options?.token;
  const life = new AbortController();
  const { signal } = life;
  const listeners = new Set<[keyof Events, (value?: never) => void]>();
  const gauges = new Map<string, () => number>();
  const dueCensus = paceCensus(gauges);
  const server = attempt(() => serverUrl(url));
  const cleanUrl = urlCleaner(scrubUrl);
  const page = { ready: !waitForReady, unsaved: false, labels: attempt(() => cleanLabels(options.labels)) };
  const state = { leader: false, term: 0, connection: "connecting" as Connection, error: null as TabwatchError | null };
  const seen = { href: "", pongAt: 0, newsAt: 0, unsavedAt: 0 };
  const errors: PageError[] = [];
  let others = { peers: [] as Peer[], count: 0 };
  /** A copy, since the next frame refers to the list by index and the app may sort it. */
  let shownPeers: Peer[] = [];
  let room = options?.room;
  let load: Load | undefined;
  let fetchingToken = false;
  let stopWaiting: (() => void) | undefined;
  const offline = watchOffline(server, (reason) => fire("offline-reason", reason));

  const noticeMove = () => seen.href !== location.href && load?.changed();
  /** The server hears of a move before anything that the page says after it, such as a command's result. */
  function post(message: ToWorker) {
    noticeMove();
    load?.post(message);
  }
  const send = (frame: object) => post({ t: "send", text: toJson(frame) });
  const requests = createRequests(post);
  const activities = createActivities(clock, post, () => checkUnsaved());
  const commands = createCommands(clock, {
    post,
    place: currentPlace,
    busy: activities.busy,
    upload: (id, blob) => load && upload(load, id, blob),
    isUnsaved: isAnyUnsaved,
    fetchOwnPage,
    reload: () => location.reload(),
  });
  const ending = createEnding(clock, {
    send,
    objection: () => (isAnyUnsaved() ? "unsaved" : commands.anyRunning() ? "command" : undefined),
    endsPage: isEveryTabEnding,
    tellApp: (end) => fire("end", end),
    finish: () => stop(failure("ended", "the server ended this tab")),
  });
  const isEnding = ending.isUnderWay;
  watchTyping();

  function fire(name: keyof Events, value?: unknown) {
    return [...listeners].map(([wanted, listener]) => {
      try {
        return wanted === name ? listener(value as never) : undefined;
      } catch (error) {
        return warn(`a "${name}" listener threw:`, error);
      }
    });
  }

  function show<Name extends "leader" | "connection">(name: Name, value: (typeof state)[Name]) {
    if (state[name] === value) return;
    state[name] = value;
    // A tab that is cut off does not know who is there.
    if (state.connection !== "connected") showPeers();
    if (value === "offline") requests.dropClaims();
    offline.show(state.connection === "offline");
    fire(name, value);
  }

  function showPeers(peers: Peer[] = [], count = 0) {
    // A new socket repeats what the last one said.
    if (toJson(others) === toJson({ peers, count })) return;
    others = { peers, count };
    shownPeers = [...peers];
    fire("peers", shownPeers);
  }

  function endLoad() {
    stopWaiting?.();
    load?.end("disconnected");
    commands.endLoad();
    requests.abandon(failure("stopped", "the tab stopped before this was acknowledged"));
    show("leader", false);
  }

  function stop(error: TabwatchError | null = null) {
    if (signal.aborted) return;
    life.abort();
    leaveRoom(connector);
    state.error = error;
    if (error && !isEnding()) warn(error.message);
    endLoad();
    show("connection", "stopped");
  }

  async function renewToken() {
    if (typeof source !== "function" || fetchingToken) return;
    fetchingToken = true;
    const token = await fetchToken(source, signal);
    fetchingToken = false;
    room ||= roomOf(token);
    if (!load) begin(token);
    else load.giveToken(token);
  }

  function onFrame(frame: ServerFrame) {
    if (frame.t === "welcome") load?.welcomed(frame.tab, frame.beacon);
    if (frame.t === "welcome" || frame.t === "lead") {
      state.term = frame.term;
      // In the same task, or the page could read its successor's term as its own.
      if (!frame.leader) show("leader", false);
    }
    if (frame.t === "welcome" && !frame.peers) showPeers();
    if (frame.t === "peers") {
      const peers = frame.peers.map((peer) => (typeof peer === "number" ? (others.peers[peer] as Peer) : peer));
      showPeers(peers, frame.count);
    }
    if (frame.t === "emitted") requests.answer(frame.n, frame.error && failure("refused", frame.error));
    if (frame.t === "claimed") requests.answer(frame.n, frame.granted);
    commands.receive(frame);
    ending.receive(frame);
    if (frame.t === "problem") warn(frame.message);
  }

  /** The errors of a boot wait here, since there may be no worker yet, or one whose Worker will be refused. */
  function sendErrors() {
    if (state.connection === "connected") for (const error of errors.splice(0)) send({ t: "error", error });
  }

  /** A page that hangs cannot be asked, so the server goes by what it said last. */
  function checkUnsaved() {
    seen.unsavedAt = now();
    if (page.unsaved === isAnyUnsaved()) return;
    page.unsaved = !page.unsaved;
    load?.changed();
  }

  function onPing() {
    post({ t: "pong" });
    // A ping may have waited out a block, and proves only that the news up to the last pong has been read.
    seen.newsAt = Math.max(seen.newsAt, seen.pongAt);
    seen.pongAt = now();
    sendErrors();
    load?.onPing();
    if (now() - seen.unsavedAt >= fastBeatMs) checkUnsaved();
    const sample = !dom.hidden && state.connection === "connected" && dueCensus();
    if (sample) send({ t: "census", sample });
  }

  function receive(message: FromWorker) {
    switch (message.t) {
      case "ping":
        return onPing();
      case "frame":
        return onFrame(message.frame);
      case "leader":
        seen.newsAt = now();
        return show("leader", message.leader);
      case "connection":
        return show("connection", message.connection);
      case "reason":
        return offline.learn(message.reason);
      case "need-token":
        if (message.expired && typeof source === "string") stop(failure("token-expired", "the token has expired"));
        return renewToken();
      case "closed":
        if (message.code === closeSuperseded) return restart();
        return stop(failure(message.code === closeInvalidToken ? "invalid-token" : "refused", message.reason));
    }
  }

  function describe() {
    seen.href = location.href;
    return { ...page, url: cleanUrl(seen.href), place: currentPlace() };
  }

  function begin(token?: string) {
    if (signal.aborted) return;
    const roomUrl = `${server}/api/rooms/${encodeURIComponent(room ?? "")}`;
    if (!takeRoom(roomUrl, connector)) return;
    const workerStarted = () => {
      requests.resend();
      activities.declare();
    };
    const settings = { url: roomUrl, build: build == null ? undefined : shortText(build), workerUrl, crashReports };
    load = beginLoad({ ...settings, describe, receive, workerStarted, isEnding, left: endLoad }, token);
    if (token) load.giveToken(token);
    stopWaiting?.();
  }

  function start() {
    if (!server) return stop(failure("bad-options", "url must start with http://, https:// or /"));
    if (typeof source !== "function") room = roomOf(source) && (room || roomOf(source));
    if (room) begin(typeof source === "string" ? source.trim() : undefined);
    else if (typeof source !== "function") stop(failure("invalid-token", "token must be a JWT that names a room"));
    else stopWaiting = askTabsToWait(server);
    void renewToken();
  }

  function restart() {
    endLoad();
    show("connection", "connecting");
    start();
  }

  /** A rejection that the app does not await must not surface as an error in its page. */
  function ask<Answer>(frame: Request) {
    const answer = signal.aborted
      ? Promise.reject(failure("stopped", "the tab has stopped"))
      : requests.ask<Answer>(frame);
    answer.catch(() => {});
    return answer;
  }

  watchErrors(signal, cleanUrl, (error) => {
    if (errors.push(error) > keptSamples) errors.shift();
    sendErrors();
  });
  listen(signal, "input", () => later(0, checkUnsaved));
  if (window.navigation) listen(signal, "currententrychange", noticeMove, window.navigation);
  listen(signal, "pageshow", ({ persisted }: PageTransitionEvent) => persisted && restart());

  const tab: Tab = {
    get id() {
      return load?.identity.tab ?? null;
    },
    get isLeader() {
      // After a long block or a freeze, the news that the lead has moved may still be in the queue.
      return state.leader && now() - seen.newsAt < leaderTrustMs;
    },
    get term() {
      return state.term;
    },
    get connection() {
      return state.connection;
    },
    get offlineReason() {
      return offline.reason();
    },
    get error() {
      return state.error;
    },
    get peers() {
      return shownPeers;
    },
    get peerCount() {
      return others.count;
    },
    on: (name, listener) => addTo(listeners, [name, listener as () => void]),
    emit: (name, data) => ask<void>({ t: "emit", name, data }),
    async claim() {
      if (state.connection === "offline") return false;
      const granted = ask<boolean>({ t: "claim" }).catch(() => false);
      const n = requests.latest();
      // A tab whose token never comes stays `connecting`.
      later(patienceMs, () => state.connection === "connecting" && requests.dropClaims(n));
      return granted;
    },
    handle: commands.handle as Tab["handle"],
    busy: activities.busy,
    unsaved: addUnsavedCheck,
    ready() {
      page.ready = true;
      load?.changed();
    },
    setLabels(labels) {
      page.labels = attempt(() => cleanLabels(labels));
      load?.changed();
    },
    gauge(name, read) {
      gauges.set(name, read);
      return () => void (gauges.get(name) === read && gauges.delete(name));
    },
    reloadOnNewBuild: createBuildWatch(signal, () => fire("new-build")),
    disconnect: () => stop(),
  };
  const handle = createHandle(tab, owner);
  const connector = { turn, tab, handles: [handle], isEnding, stop };

  if (dom.prerendering) listen(signal, "prerenderingchange", start);
  else start();

  return {
    tab: handle.tab,
    renew(token: string) {
      source = token;
      load?.giveToken(token.trim());
    },
  };
}
