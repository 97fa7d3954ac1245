import { maxMessageBytes } from "@tabwatch/protocol";
import type { Hono } from "hono";
import type { Config } from "./config.ts";
import type { Gateway, TabSocketData } from "./gateway/gateway.ts";
import type { Env } from "./runtime.ts";
import { StartError } from "./start-error.ts";

/** Longer than a balancer keeps an idle connection, so that it never reuses one that is being closed. */
const httpIdleSeconds = 125;
/** Bun pings a quiet socket before this, which keeps a frozen tab's open through a proxy. */
const socketIdleSeconds = 60;

export function listen({ host, port }: Config, app: Hono<Env>, gateway: Gateway) {
  try {
    return Bun.serve<TabSocketData>({
      hostname: host,
      port,
      reusePort: false,
      development: false,
      idleTimeout: httpIdleSeconds,
      fetch: app.fetch,
      websocket: {
        maxPayloadLength: maxMessageBytes,
        idleTimeout: socketIdleSeconds,
        open: (socket) => gateway.open(socket),
        message: (socket, text) => gateway.message(socket, text),
        pong: (socket) => gateway.pong(socket),
        close: (socket, code, reason) => gateway.closed(socket, code, reason),
      },
    });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === "EADDRINUSE") {
      throw new StartError(`Cannot listen on ${host}:${port}: PORT ${port} is taken, or HOST is not this machine's.`);
    }
    throw new StartError(`Cannot listen on HOST ${host}, PORT ${port}: ${code ?? message}.`);
  }
}

/** Where a browser on this machine finds the server. */
export function localUrl(host: string, port: number | undefined) {
  const reachable = host === "0.0.0.0" || host === "::" ? "localhost" : host;
  return `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}`;
}
