// The routes that tabs and their browsers call.

import type { CrashCause } from "@tabwatch/presence";
import { messageCost, parseAs, type Signal, signalAnswer, signals } from "@tabwatch/protocol";
import { z } from "zod";
import { TokenError } from "../../auth/tokens.ts";
import { ApiError, notWriter } from "../../base/api-error.ts";
import type { Engine } from "../../engine/engine.ts";
import { browserOf, hashIdentity } from "../../gateway/identity.ts";
import { mayLookUpTab, tooManyLookUps, tooManyMessages } from "../../gateway/rate.ts";
import { forwardedHeader } from "../../gateway/relay-protocol.ts";
import { type Call, route } from "../../http/route.ts";
import { passOnReports } from "./pass-on-reports.ts";

const maxReports = 100;

const anySignal = z.looseObject({ t: z.string() });

const report = z.object({
  type: z.literal("crash"),
  body: z.object({
    reason: z.enum(["oom", "unresponsive"]).optional().catch(undefined),
    crash_report_api: z.object({ tabwatch: z.string() }),
  }),
});

async function takeSignal(call: Call<undefined, typeof anySignal>, engine: Engine, signal: Signal) {
  const { c, tokens, room } = call;
  const sender = hashIdentity(room, signal);
  const isKnown = () => engine.step((presence) => presence.knows(room, signal.tab));
  if (signal.t !== "arrive" && signal.t !== "wait") {
    const wanted = !isKnown() && engine.ready;
    const refusal = wanted && !mayLookUpTab() ? tooManyLookUps() : null;
    if (wanted && !refusal) await engine.recall({ room, tabs: [signal.tab] });
    // Even without the look-up: a goodbye may have overtaken its load's arrival.
    const { limit, ...answer } = engine.step((presence, now) => presence.signal(sender, signal, now));
    if (refusal && signal.t !== "beat") throw refusal;
    // A page opens no socket until a beat is answered, so an error here would let a flood keep it out.
    call.runtime.metrics.countRefusal(refusal?.limit ?? limit);
    return { ...answer, problem: refusal?.message ?? answer.problem };
  }

  // Without a good token it can still keep a known tab waiting. Its hello is told what is wrong.
  const origin = c.req.header("origin") ?? null;
  let grant =
    signal.t === "wait" || !signal.token
      ? null
      : await tokens.verify(signal.token, room, origin).catch((error) => {
          if (error instanceof TokenError) return null;
          throw error;
        });
  const known = isKnown();
  if (!known && (!engine.ready || signal.t === "wait")) return;
  if (!known && !grant && !mayLookUpTab()) throw tooManyLookUps();
  if (!known && (await engine.recall({ room, tabs: [signal.tab], grant }))) grant = null;
  const browser = browserOf(c.req.header("user-agent"));
  const newcomer = {
    ...sender,
    arrival: signal,
    status: signal.t === "wait" ? {} : signal,
    browser,
    grant,
    greeting: null,
  };
  engine.step((presence, now) => presence.arrive(newcomer, now));
}

async function takeReports({ reportedLoads, engine }: Pick<Call, "reportedLoads" | "engine">, body: unknown[]) {
  const causes = new Map<string, CrashCause>();
  for (const { data } of body.slice(0, maxReports).map((item) => report.safeParse(item))) {
    const nonces = data?.body.crash_report_api.tabwatch.match(/[0-9a-f]{32}/g) ?? [];
    for (const nonce of nonces.slice(0, maxReports)) causes.set(nonce, data?.body.reason ?? "reported");
  }
  if (causes.size === 0) return;
  const { found, refused } = await reportedLoads.find([...causes.keys()]);
  const within = await Promise.all(
    found.map(({ room, tab, load, hash: nonce }) =>
      engine.decide({ room, tabs: [tab] }, (presence, now) => {
        const within = presence.chargeReport(room, tab, now);
        presence.report({ room, tab, load }, causes.get(nonce) ?? "reported", now);
        return within;
      }),
    ),
  );
  if (refused) throw tooManyLookUps();
  if (within.includes(false)) throw tooManyMessages();
}

export const tabsOwnRoutes = [
  route({
    name: "openSocket",
    summary: "Open a tab's WebSocket, whose first frame carries the token",
    method: "GET",
    path: "/api/rooms/:room/socket",
    access: "tab",
    answer: null,
    statuses: [101],
    handle({ c, database, engine, tokens, room, gateway }) {
      const origin = c.req.header("origin") ?? null;
      const browser = browserOf(c.req.header("user-agent"));
      const forwarded = c.req.header(forwardedHeader) !== undefined;
      const data = gateway.dataFor({ database, engine, tokens, room, origin, browser, forwarded });
      if (!c.env.upgrade(c.req.raw, { data })) throw new ApiError(426, "upgrade-required", "This is a WebSocket.");
      return new Response();
    },
  }),
  route({
    name: "sendSignal",
    summary: "Send a beacon, or a beat while there is no socket",
    method: "POST",
    path: "/api/rooms/:room/signals",
    access: "tab",
    servedBy: "any-writer",
    body: anySignal,
    answer: signalAnswer,
    statuses: [200, 204],
    async handle(call) {
      const { body, writer } = call;
      const { engine } = writer;
      if (!engine) throw notWriter();
      if (!Object.hasOwn(signals, body.t)) return;
      const signal = parseAs(signals[body.t as Signal["t"]], body);
      const cost = { requests: messageCost(await call.incoming.bytes()) };
      const within = engine.step((presence, now) => presence.charge(hashIdentity(call.room, signal), cost, now));
      // It is heard even over its rate, since a verdict without it could be wrong.
      const answer = await takeSignal(call, engine, signal);
      if (within === false && signal.t !== "goodbye") throw tooManyMessages();
      await engine.committed();
      return answer;
    },
  }),
  route({
    name: "sendReports",
    summary: "Deliver a browser's crash reports",
    method: "POST",
    path: "/api/reports",
    access: "tab",
    body: z.array(z.unknown()),
    answer: null,
    statuses: [204],
    async handle(call) {
      await takeReports(call, call.body);
      const { crashReportsUrl } = call.runtime;
      if (crashReportsUrl) await passOnReports(crashReportsUrl, call.body.slice(0, maxReports));
    },
  }),
];
