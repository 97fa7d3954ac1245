import type { Server } from "bun";
import type { SocketData } from "./websockets.ts";

/** What hono gets with each request: Bun's server, which can upgrade the request to a WebSocket. */
export type Env = { Bindings: Server<SocketData> };
