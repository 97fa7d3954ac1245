// How the limits and timings depend on each other. Each title says what goes wrong if its relation is broken.
// Released SDKs have the old values built in, so a change must also hold against those.
import { describe, expect, test } from "bun:test";
import * as l from "./limits.ts";
import * as t from "./timings.ts";

/** Each value must be less than the next. */
function ascending(reason, ...values) {
  test(reason, () => {
    for (const [index, value] of values.slice(1).entries()) expect(values[index]).toBeLessThan(value);
  });
}

/** How long a tab that beats fast may be silent before it gets a verdict for that. */
const silenceMs = t.missedBeats * t.fastBeatMs + t.beatSlackMs;
/** Proxies commonly cut a connection that has been quiet for this long. */
const proxyIdleMs = 60_000;
/** A character takes up to three bytes of UTF-8, and up to six as an escape in JSON. */
const [utf8Bytes, escapedBytes] = [3, 6];

describe("verdicts", () => {
  ascending("one lost beat, with the next a tick late, is no silence", 2 * t.fastBeatMs + t.pingMs, silenceMs);
  ascending("a page that answers each ping in time is never hung", t.pingMs + t.overdueMs, t.hungMs);
  ascending("declared work shows as busy before it could be called hung", t.busyMs, t.hungMs);
  ascending("a live page whose socket drops is heard again before it is called dead", t.fastBeatMs, t.leavingMs);
  ascending("a reload has longer than a close, and a slow start longer still", t.leavingMs, t.reloadMs, t.readyMs);
  ascending(
    "a tab behind a dead socket notices, and reconnects, before it is given up",
    t.silentSocketMs + t.maxBackoffMs + t.helloMs,
    t.unreachableGoneMs,
  );
  ascending("a suspended tab is waited for longer than an unreachable one", t.unreachableGoneMs, t.suspendedGoneMs);
  ascending(
    "after a restart the original is back before its copy can take its id",
    t.fastBeatMs + t.pongMs,
    t.successionAfterRestartMs,
  );
  ascending(
    "a new load learns its id before its SDK gives up on the socket",
    t.successionMs,
    t.successionAfterRestartMs,
    t.helloMs,
  );
  ascending("a tab on HTTP has time to hear and to take up an offer to end", t.pollMs + t.beatSlackMs, t.endMs);
  ascending(
    "the last repeat of a poll comes before a verdict",
    t.fastBeatMs + t.pollRepeats * t.pollRepeatMs,
    silenceMs,
  );
  ascending("a reload does not make a room miss its tab", t.reloadMs, t.defaultGraceMs);
});

describe("leadership", () => {
  ascending("a leader that is cut off stops leading before another tab starts", t.leaderTrustMs, silenceMs);
  ascending("one lost answer to a beat does not end a lead", 2 * t.fastBeatMs + t.pingMs, t.leaderTrustMs);
  ascending("a tab that beats on time is fresh enough to take the lead", t.fastBeatMs + t.pingMs, t.freshMs);
  ascending("the lead never moves to a tab that is itself silent", t.freshMs, silenceMs);
});

describe("the writer", () => {
  ascending(
    "a wait is stored before it runs out, so restarts cannot extend it for ever",
    t.storeWaitAfterMs,
    t.returnMs,
  );
  ascending("a stall that is too short to notice makes no ping look unanswered", t.stallMs, t.pongMs);
  ascending("a renewal that is on time delays no verdict", t.leaseRenewMs + t.standbyPollMs, t.maxUnreadMs);
  ascending(
    "a beat that came on time is read before its tab is called silent",
    t.fastBeatMs + t.maxUnreadMs,
    silenceMs,
  );
  ascending("a writer stops trusting its lease before another can take it", t.leaseTrustMs, t.leaseMs);
  ascending("a renewal that takes as long as its query may is still in time", 3 * t.leaseRenewMs, t.leaseTrustMs);
  ascending(
    "a tab at its longest backoff returns to a new writer before its silence counts",
    t.maxBackoffMs + t.fastBeatMs,
    t.returnMs,
  );
  ascending(
    "a record is committed before it leaves memory, so it is never read back out of date",
    l.maxJournalLagMs + t.leaseTrustMs,
    t.lingerMs,
  );
  ascending(
    "long messages and arguments are refused before they can overflow the journal's buffer",
    l.busyJournalBytes + l.maxPendingArgsBytes + l.maxMessageBytes,
    l.maxBufferedBytes,
  );
  ascending("the journal's buffer holds a few events of every tab at once", 4 * l.maxTabs, l.maxBufferedEvents);
});

describe("connections", () => {
  ascending("a hidden tab hears from the server before it gives up on its socket", t.keepAliveMs, t.silentSocketMs);
  ascending("the server can answer a slow beat before its keep-alive is due", 2 * t.slowBeatMs, t.keepAliveMs);
  ascending("the answers to the slowest beats keep a socket alive", t.slowestBeatMs, t.keepAliveMs + 1);
  ascending("a proxy cuts no socket", t.keepAliveMs, proxyIdleMs);
  ascending("a proxy cuts no event stream", t.streamKeepAliveMs, proxyIdleMs);
  ascending("a caller is answered `pending` before a proxy cuts its request", t.pendingAfterMs, proxyIdleMs);
  ascending("every tab can reconnect at once after a restart", l.maxTabs, l.maxSilentSockets + 1);
  ascending(
    "a public token crowds out neither other tokens nor signed-in users",
    l.maxWatchedTabsPerToken,
    l.maxWatchedTabs,
    l.maxTabs,
  );
});

describe("messages", () => {
  ascending(
    "a page that changes all the time beats well within its rate",
    1000 / t.leastBeatGapMs,
    l.messagesPerSecond / 2,
  );
  ascending(
    "the SDK's outbox, which reserves a fifth of the burst, can send the longest message",
    l.messageCost({ length: l.maxMessageBytes }),
    0.8 * l.messageBurst,
  );
  ascending(
    "a hello with the most labels and the longest URL fits in a frame",
    escapedBytes * (2 * l.maxLabels * l.maxNameLength + l.maxTextLength),
    l.maxMessageBytes / 2,
  );
  ascending(
    "a page can list all its handlers and started commands in one frame, so that none runs twice",
    utf8Bytes * l.maxHandlersBytes + 2 * l.maxPendingCommands * l.maxNameLength,
    l.maxMessageBytes,
  );
  ascending(
    "the longest command and list of peers together do not close a socket",
    l.maxMessageBytes + utf8Bytes * l.maxPeersBytes,
    l.maxSocketBacklogBytes,
  );
  ascending("the largest Blob can be uploaded", l.maxBlobBytes, l.maxIncomingBytes);
  ascending("the largest Blob can be downloaded", l.maxBlobBytes, l.maxOutgoingBytes);
  ascending("the largest page can be sent", l.maxPageBytes + l.maxMessageBytes, l.maxOutgoingBytes);
  ascending("the default page size is allowed", l.defaultPageSize, l.maxPageSize + 1);
});

describe("commands", () => {
  ascending(
    "by default a command outlasts the time that a new load has to register its handler",
    t.registerMs,
    t.defaultTimeoutMs,
    t.maxTimeoutMs,
  );
  ascending("progress is sent in time to extend the default deadline", t.progressMs, t.defaultTimeoutMs / 2);
  ascending("the largest arguments fit among the pending ones", l.maxMessageBytes, l.maxPendingArgsBytes);
});
