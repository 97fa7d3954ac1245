// The routes that tabs and their browsers call, with no key: the two transports, signals and crash reports.
// The keeper sends the stacks of hung tabs here too, with its key.
// A signal is a beacon, or a beat while there is no socket. operations.ts gives signals and reports to the core.
// A report names its load by a nonce (reported-loads.ts), and may also go on to the app's endpoint (pass-on-reports.ts).
import { messageCost, parseAs, type Signal, type signalRoutes, signals, type Transport } from "@tabwatch/protocol";
import type { Context } from "hono";
import type { Tokens } from "../../auth/tokens.ts";
import { ApiError, notWriter } from "../../base/api-error.ts";
import { systemClock } from "../../base/clock.ts";
import type { Metrics } from "../../base/metrics.ts";
import type { Owners } from "../../cluster/owners.ts";
import type { Writer } from "../../cluster/writer.ts";
import type { Database } from "../../db/database.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Caller } from "../../gateway/connection.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { browserOf } from "../../gateway/identity.ts";
import { forwardedHeader } from "../../gateway/relay-protocol.ts";
import { TurnThrottle } from "../../gateway/throttle.ts";
import { ownerHeaders } from "../../http/direct-sockets.ts";
import type { Handlers } from "../../http/route.ts";
import { storedBlobs } from "../commands/blobs.ts";
import { tabIdOf } from "../rooms/tab-id.ts";
import { addStacks, applyReports, maxReports, sendSignal, takeReports } from "./operations.ts";
import { AppReportEndpoint } from "./pass-on-reports.ts";
import type { ReportedLoads } from "./reported-loads.ts";

type Needs = {
  database: Database;
  gateway: Gateway;
  tokens: Tokens;
  writer: Writer;
  owners: Owners;
  metrics: Metrics;
  reportedLoads: ReportedLoads;
  crashReportsUrl: string | null;
};

export function signalHandlers({
  database,
  gateway,
  tokens,
  writer,
  owners,
  metrics,
  reportedLoads,
  crashReportsUrl,
}: Needs): Handlers<typeof signalRoutes> {
  const appEndpoint = crashReportsUrl ? new AppReportEndpoint(crashReportsUrl) : null;
  const blobs = storedBlobs(database);
  const { mayLookUpTab } = gateway;
  // No faster than hellos are taken. Otherwise a crowd's would wait until their tabs gave up and opened yet more sockets.
  const upgrades = new TurnThrottle(systemClock);
  const deliverReports = owners.defineEach("applyReports", applyReports);

  function callerOf(c: Context, engine: Engine, room: string, transport: Transport): Caller {
    const origin = c.req.header("origin") ?? null;
    const browser = browserOf(c.req.header("user-agent"));
    return { engine, tokens, blobs, room, transport, origin, browser, forwarded: false };
  }

  return {
    async openSocket(call) {
      // A waiting request costs memory, and a single writer takes its crowd with no other tabs to serve.
      if (writer.directory.spread) await upgrades.pass();
      const { c, engine, room } = call;
      const forwarded = c.req.header(forwardedHeader) !== undefined;
      const data = { ...callerOf(c, engine, room, "websocket"), forwarded };
      if (!c.env.upgrade(c.req.raw, { data, headers: ownerHeaders(engine.rooms) }))
        throw new ApiError(426, "upgrade-required", "This is a WebSocket.");
      return new Response();
    },

    async pollAsTab({ c, room, incoming }) {
      const body = await incoming.text();
      const engine = writer.engineFor(room);
      if (!engine) throw notWriter();
      return gateway.polled.poll(callerOf(c, engine, room, "http"), body);
    },

    async sendSignal({ c, room, body, incoming }) {
      const engine = writer.engineFor(room);
      if (!engine) throw notWriter();
      if (!Object.hasOwn(signals, body.t)) return;
      const signal = parseAs(signals[body.t as Signal["t"]], body);
      const cost = messageCost(await incoming.bytes());
      const source = { room, origin: c.req.header("origin") ?? null, userAgent: c.req.header("user-agent") };
      return sendSignal(engine, { tokens, metrics, mayLookUpTab }, source, signal, cost);
    },

    addEvidence: ({ c, engine, room, body }) => addStacks(engine, room, tabIdOf(c, room), body),

    async sendReports({ body }) {
      const reports = body.slice(0, maxReports);
      await takeReports(deliverReports, reportedLoads, reports);
      await appEndpoint?.passOn(reports);
    },
  };
}
