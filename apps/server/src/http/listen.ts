import { noProxy } from "@tabwatch/api/no-proxy";
import { withTimeout } from "@tabwatch/protocol";
import type { Hono } from "hono";
import { log, Outage } from "../base/log.ts";
import type { Metrics } from "../base/metrics.ts";
import { Notifier } from "../base/notifier.ts";
import { StartError } from "../base/start-error.ts";
import type { Env } from "./env.ts";
import { OpenFiles } from "./open-files.ts";
import { type SocketData, type Sockets, websocketHandler } from "./websockets.ts";

/** Longer than a balancer keeps an idle connection, so that it never reuses one that is being closed. */
const httpIdleSeconds = 125;

const checkFilesMs = 1000;
/** Long enough for each database pool to try again and connect. */
const reconnectMs = 1500;

export function listen(
  { host, port }: { host: string; port: number },
  app: Hono<Env>,
  sockets: Sockets,
  metrics: Metrics,
) {
  const files = new OpenFiles();
  const websocket = websocketHandler(sockets, files, metrics);

  const bind = (port: number) =>
    Bun.serve<SocketData>({
      hostname: host,
      port,
      reusePort: false,
      development: false,
      idleTimeout: httpIdleSeconds,
      async fetch(request, server) {
        const response = await app.fetch(request, server);
        // A tab that has no socket beats by HTTP, and would keep a connection for that.
        if (files.areShort()) response.headers.set("connection", "close");
        return response;
      },
      websocket,
    });

  let server: ReturnType<typeof bind>;
  try {
    server = bind(port);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === "EADDRINUSE") {
      throw new StartError(`Cannot listen on ${host}:${port}: PORT ${port} is taken, or HOST is not this machine's.`);
    }
    throw new StartError(`Cannot listen on HOST ${host}, PORT ${port}: ${code ?? message}.`);
  }
  const boundPort = server.port as number;
  // Bun ends the process if no file is free at its first `fetch`. Nothing can listen on this port.
  fetch("http://127.0.0.1:0", noProxy).catch(() => {});
  const unanswered = new Notifier();
  let stopped = false;

  /**
   * Closes the port for a moment. Nothing else helps, because Bun cannot close a connection that has sent no request,
   * and gives any file that comes free to the next connection.
   */
  async function makeWayForDatabase() {
    log.warn("Connections have used up the open files, so the port is closed until the database has its share again.");
    // Open sockets and requests go on.
    void server.stop();
    const outage = new Outage(`PORT ${boundPort}`);
    while (true) {
      files.releaseSpares();
      await Bun.sleep(reconnectMs);
      if (stopped) return;
      // The port stays closed until all spares are held again, or each outage would lose more of them.
      if (!files.holdSpares()) continue;
      try {
        server = bind(boundPort);
        return outage.end();
      } catch (error) {
        outage.fail(error as Error);
      }
    }
  }

  async function guardFiles() {
    while (!stopped) {
      files.holdSpares();
      const databaseFailed = await unanswered.wait(checkFilesMs);
      if (!files.areShort()) continue;
      server.closeIdleConnections();
      if (databaseFailed && files.areSpent()) await makeWayForDatabase();
    }
  }

  void guardFiles();
  return {
    port: boundPort,
    /** Call it when a query gets no answer, since the cause may be that no file was free for its connection. */
    checkOpenFiles: () => unanswered.notify(),
    fetch: async (request: Request) => app.fetch(request, server),
    /** Connections that are still busy after `graceMs` are cut. */
    async stop(graceMs: number) {
      stopped = true;
      await withTimeout(server.stop(), graceMs);
      void server.stop(true);
      files.releaseSpares();
    },
  };
}

/** Where a browser on this machine finds the server. */
export function localUrl(host: string, port: number | undefined) {
  const reachable = host === "0.0.0.0" || host === "::" ? "localhost" : host;
  return `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}`;
}
