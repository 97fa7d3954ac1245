// Whether a socket's pongs and close frame are the browser's. A proxy that ends WebSockets itself makes its own.
import type { Load } from "../state/load.ts";
import type { Path } from "../state/socket.ts";
import { beatsWhileHung } from "./browsers.ts";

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
