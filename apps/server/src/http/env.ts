import type { Server } from "bun";
import type { TabSocketData } from "../gateway/gateway.ts";
import type { RelayedData } from "./forwarding/relayed-sockets.ts";

/** What hono gets with each request: Bun's server, which can upgrade the request to a WebSocket. */
export type Env = { Bindings: Server<TabSocketData | RelayedData> };
