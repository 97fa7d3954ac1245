// Whether a socket's pongs and close frame are the browser's. A proxy that ends WebSockets itself makes its own.
import { beatsWhileHung } from "./browsers.ts";
import type { Load } from "../state/load.ts";

export type Path = {
  /** The handshake named no browser. */
  anonymous: boolean;
  /** The hello said that a Worker sends the beats. */
  fromWorker: boolean;
  pings: number;
  pongs: number;
  pongsSincePing: number;
  /** Each proxy that answers a ping and also passes it on adds one. The last is the browser's. */
  pongsPerPing: number;
};

export const newPath = (browser: string | null, workerless: boolean | undefined): Path => ({
  anonymous: browser === null,
  fromWorker: workerless === false,
  pings: 0,
  pongs: 0,
  pongsSincePing: 0,
  pongsPerPing: 1,
});

export function countPing(path: Path) {
  path.pings++;
  path.pongsSincePing = 0;
}

export function countPong(path: Path) {
  path.pongs++;
  path.pongsSincePing++;
  path.pongsPerPing = Math.max(path.pongsPerPing, Math.ceil(path.pongs / Math.max(path.pings, 1)));
}

const relaysPings = (path: Path) => path.pongsPerPing > 1;

/** The page's requests name a browser and its socket does not, so a proxy opened that, and passes no ping on. */
export const endsAtProxy = (path: Path, load: Load) => path.anonymous && load.browser !== null && !relaysPings(path);

/** Whether the latest pong shows that the browser is there. */
export function browserAnswered(path: Path, load: Load) {
  if (relaysPings(path)) return path.pongsSincePing >= path.pongsPerPing;
  // A proxy that copies the handshake cannot be seen. So a page that tells of its own hangs and freezes is left to.
  const speaksForItself = path.fromWorker && load.beacon && beatsWhileHung(load.browser);
  return !speaksForItself && !endsAtProxy(path, load);
}
