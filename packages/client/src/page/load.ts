// One load of a page in one room, from its arrival to its goodbye.

import type { Arrival, Goodbye, PageStatus, Signal } from "@tabwatch/protocol";
import { fastBeatMs } from "@tabwatch/protocol/constants";
import { dom, later, now, soon, toJson } from "../base/builtins.ts";
import { attempt } from "../base/errors.ts";
import type { FromWorker, ToWorker } from "../base/messages.ts";
import { crashNonce } from "./crash-nonce.ts";
import { watchDialogs } from "./dialogs.ts";
import { watchEarlyClose } from "./early-close.ts";
import { claimIdentity } from "./identity.ts";
import { listen } from "./listen.ts";
import { openPort, type Port } from "./port.ts";
import { deferDestroyed, navigationType, sendBeacon } from "./signals.ts";

export type LoadSettings = {
  /** The room's own part of the API. */
  url: string;
  build: string | undefined;
  workerUrl: string | undefined;
  crashReports: boolean | undefined;
  /** The part of the status that the app decides. */
  describe(): PageStatus;
  receive(message: FromWorker): void;
  /** The worker has started, and knows nothing yet. */
  started(): void;
  /** The server is ending the tab, so any goodbye acknowledges that. */
  isEnding(): boolean;
  /** The page is going away, maybe into the back/forward cache. */
  left(): void;
};

type PageSwap = Event & { activation?: { navigationType: string } | null };

export function beginLoad(settings: LoadSettings, firstToken: string | undefined) {
  const { url } = settings;
  const life = new AbortController();
  const { signal } = life;
  const { identity, before, returning, update } = claimIdentity(url);
  const navigation = returning ? undefined : navigationType();
  const arrival: Arrival = {
    before,
    returning,
    navigation,
    build: settings.build,
    // Only a document's first load follows the one that was discarded.
    discarded: dom.wasDiscarded && !returning,
    tellsDestroyed: deferDestroyed(url, identity, signal),
    nonce: settings.crashReports ? crashNonce(signal) : undefined,
  };
  const page = { rev: 0, frozen: false, printing: false, dialog: false };
  let port: Port | undefined;
  let token: string | undefined;
  let reload = false;

  const post = (message: ToWorker) => port?.post(message);
  const beacon = (body: Signal) => sendBeacon(url, body);
  const status = (): PageStatus => ({
    ...settings.describe(),
    ...page,
    visibility: dom.hidden ? "hidden" : "visible",
    focused: dom.hasFocus(),
  });
  function announce(proof: string) {
    // Measured as it is sent, since the token may have been slow.
    const reloadMs = navigation === "reload" ? Math.ceil(now()) : undefined;
    beacon({ t: "arrive", ...identity, ...arrival, reloadMs, ...status(), token: proof });
  }
  const sendStatus = () => beacon({ t: "status", ...identity, status: status() });

  /** An `urgent` change may be the page's last act before its worker is stopped too. */
  function changed(change?: Partial<typeof page>, urgent = false) {
    if (signal.aborted) return;
    Object.assign(page, change).rev++;
    post({ t: "status", status: status() });
    if (urgent) sendStatus();
  }

  function end(cause: Goodbye["cause"]) {
    if (signal.aborted) return;
    const goodbye: Goodbye = {
      t: "goodbye",
      cause: settings.isEnding() ? "ended" : cause,
      reload: reload && cause === "goodbye",
    };
    const body = { ...goodbye, ...identity };
    // Content blockers drop beacons.
    attempt(() => fetch(`${url}/signals`, { method: "POST", body: toJson(body), keepalive: true }).catch(() => {}));
    // First, since Firefox may stop a closing page's script at any point.
    beacon(body);
    life.abort();
    update(true);
    post({ t: "stop", text: toJson(goodbye) });
    // A cached page's socket would stay open.
    if (cause === "cached") port?.terminate();
    else later(fastBeatMs, () => port?.terminate());
  }

  function leave(cause: Goodbye["cause"]) {
    end(cause);
    settings.left();
  }

  function giveToken(next: string) {
    if (signal.aborted) return;
    if (token) return post({ t: "token", token: next });
    token = next;
    if (!firstToken) announce(next);
    const receive = (message: FromWorker) => signal.aborted || settings.receive(message);
    openPort(settings.workerUrl, receive, (opened, workerless) => {
      if (signal.aborted) return;
      port = opened;
      post({ t: "start", url, token: next, identity, arrival: { ...arrival, workerless }, status: status() });
      settings.started();
    });
  }

  listen(signal, "pageswap", ({ activation }: PageSwap) => {
    reload = activation?.navigationType === "reload";
  });
  const hide = ({ persisted }: PageTransitionEvent) => leave(persisted ? "cached" : "goodbye");
  // Twice: Firefox stops whichever script is running as it shuts a tab's process down, and then runs the next.
  listen(signal, "pagehide", hide);
  listen(signal, "pagehide", hide);
  // Chromium fires no pagehide for window.close().
  listen(signal, "visibilitychange", () => (top?.closed ? leave("goodbye") : changed({}, dom.hidden)));
  // It may also end the process before that event. `closed` is true as soon as the calling script has ended.
  if (dom.wasDiscarded !== undefined) {
    listen(signal, "beforeunload", () => soon(() => top?.closed && leave("goodbye")));
    watchEarlyClose(signal, () => leave("goodbye"));
  }
  listen(signal, "freeze", () => changed({ frozen: true }, true));
  listen(signal, "resume", () => changed({ frozen: false }, true));
  listen(signal, "beforeprint", () => changed({ printing: true }, true));
  listen(signal, "afterprint", () => changed({ printing: false }));
  for (const type of ["focus", "blur"]) listen(signal, type, ({ target }) => target === window && changed());
  // By beacon too, since a dialog may stop the worker along with the main thread.
  const ping = watchDialogs(signal, (dialog) => changed({ dialog }, true));

  // Before anything else, since a heavy boot delays both the token and the worker.
  if (firstToken) announce(firstToken);
  // It may be another user's, so until its token is in it says nothing of itself.
  else if (before.length > 0) beacon({ t: "wait", ...identity, before, returning });

  return {
    url,
    identity,
    signal,
    post,
    changed,
    ping,
    end,
    giveToken,
    welcomed(tab: string, beaconSeen: boolean) {
      if (tab !== identity.tab) deferDestroyed(url, { ...identity, tab }, signal);
      identity.tab = tab;
      update(false);
      if (!beaconSeen) sendStatus();
    },
  };
}

export type Load = ReturnType<typeof beginLoad>;
