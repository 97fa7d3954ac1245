// A Worker that posts /tabwatch.js. Minifying it would hold a server's event loop for half a second.
import { buildScript } from "./build.ts";

postMessage(await buildScript());
