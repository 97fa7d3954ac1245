// Every timing that more than one part relies on. `relations.test.ts` says how they depend on each other.

// The page and its worker
export const fastBeatMs = 1000;
export const slowBeatMs = 5000;
/** The most that a policy's `beatMs` may be. A beat's answer is what keeps the connection alive, through proxies too. */
export const slowestBeatMs = 20_000;
/** Changes that come faster than this share a beat. */
export const leastBeatGapMs = 100;
/** How often the worker asks the main thread for an answer. */
export const pingMs = 250;
/** Low enough that the server hears of a hang before the browser can finish closing the tab. */
export const overdueMs = 200;
export const hungMs = 3000;
export const busyMs = 1000;
export const censusMs = 5000;
/** Shorter than the silence after which the server moves the lead. */
export const leaderTrustMs = 3000;

// Verdicts
export const missedBeats = 3;
/** The last missed beat may be this late. */
export const beatSlackMs = 500;
/** How long a pong may take, and how long a page then has to follow it with a beat. */
export const pongMs = 1000;
export const leavingMs = 2000;
export const reloadMs = 10_000;
export const readyMs = 120_000;
export const unreachableGoneMs = 60_000;
export const suspendedGoneMs = 24 * 60 * 60 * 1000;
/** How long a new load waits to learn whether its predecessor is alive. */
export const successionMs = 1000;
export const successionAfterRestartMs = 3000;
/** Gone tabs, idle rooms and settled commands stay in memory this long after their last write. */
export const lingerMs = 30_000;

/** Errors and census samples cause one write in this long, over all tabs, after a burst of this many. */
export const sampleWriteMs = 20;
export const sampleWriteBurst = 50;
/** A tab that the server waits for is written down after this long. Most are back sooner, and cost no write. */
export const storeWaitAfterMs = 2000;
/** The pace of those writes, since writing a whole crowd down would delay its return. A tab left out only gets its time again. */
export const waitWriteMs = 20;
export const waitWriteBurst = 200;

// Leadership
export const claimGapMs = 2000;
/** A tab whose dialog has waited this long is unfit to lead, and is not counted as healthy. */
export const dialogMs = 30_000;
/** The lead fails over only to a tab that was heard this recently. */
export const freshMs = 2000;

// Peers
/** Changes within this long share a frame. */
export const peersMs = 250;

// The connection
export const helloMs = 5000;
/** Every tab hears from the server at least this often. */
export const keepAliveMs = 20_000;
export const silentSocketMs = keepAliveMs + slowBeatMs;
export const offlineMs = 1500;
export const quietWindowMs = 5000;
export const maxBackoffMs = 5000;
/** The server drops a connection on which nothing has come for this long. */
export const idleConnectionMs = 60_000;
/** A load whose first WebSocket has not opened by then uses HTTP. */
export const fallbackMs = 1500;
/** The longest pause between two polls over HTTP. */
export const pollMs = 1000;
/** A poll that is not answered in this time is given up and repeated, at most so often. */
export const pollRepeatMs = 550;
export const pollRepeats = 4;
/** How often a tab on HTTP tries a WebSocket. */
export const probeBackoff = { firstMs: 5000, longestMs: 30_000, jitter: 0.25 };

// The writer
export const leaseMs = 4000;
export const leaseRenewMs = 1000;
/** Counted from before a renewal was sent. */
export const leaseTrustMs = 3500;
export const standbyPollMs = 100;
/** One of several writers looks at the leases only this often while no shard is to move. */
export const restingPollMs = 250;
/** After the server was away, tabs have this long to return before their silence counts. */
export const returnMs = 10_000;
/** A tab with no socket is waited for as long as this many others return within each `crowdMs`. */
export const crowdTabs = 100;
export const crowdMs = 3000;
/** A deadline for a tab's answer counts only once the server has read all that came up to this long before it. */
export const maxUnreadMs = 2000;
/** A gap this long between two ticks means that the process was not running. */
export const stallMs = 750;
export const drainMs = 5000;
/** How long a request waits for its room to have a writer. A handover takes far less. */
export const holdMs = 3000;
/** A migration states it too, in `tabwatch.shard_of`. */
export const shardCount = 24;
/** Before a drain, shards move one at a time for at most this long. Those that are left then go together. */
export const leaveMs = 50_000;
/** After a burst of this many, commits and look-ups that nobody is in a hurry for come only this often. */
export const gatherBurst = 100;
export const gatherMs = 50;

// HTTP
/** Well inside the minute after which proxies cut a quiet response. */
export const streamKeepAliveMs = 15_000;
/** However many events arrive and however many screens ask, the refreshes of one read are this far apart. */
export const refreshMs = 200;
/** A caller that has waited this long is answered `pending`, since proxies cut quiet requests. */
export const pendingAfterMs = 25_000;

// Commands
export const defaultTimeoutMs = 10_000;
/** A person has this long to answer a prompt, unless the caller gave a `timeoutMs`. */
export const consentMs = 2 * 60_000;
/** A prompt that was not allowed counts against `maxUnwantedPrompts` for this long. */
export const unwantedPromptsMs = 10 * 60_000;
export const maxTimeoutMs = 24 * 60 * 60 * 1000;
/** A load has this long to register the handler that a command waits for. */
export const registerMs = 5000;
/** How long tabs wait for another to send the list of handlers that they have named too. It allows for a poll. */
export const listWaitMs = 2 * pollMs;
export const progressMs = 250;

// Ending
/** How long a page has to take up an offer to end, and how long its acceptance then holds. */
export const endMs = 2000;
export const endHandlersMs = 1500;
/** The TTL of a hold that a client renews by itself. */
export const holdTtlMs = 30_000;
/** The TTL of an exclusive hold that was given none. A model may think for minutes between two commands. */
export const exclusiveTtlMs = 300_000;
/** The longest that a person's Stop keeps a key out of their tab. */
export const stopMs = 600_000;
/** How long a room may miss the tabs that it expects, where an operator names no time. */
export const defaultGraceMs = 30_000;
/** A fault this soon after another has ended continues its shortage. The room must then stay well for as long. */
export const relapseMs = 30_000;
/** After a blank page, a new load that no keeper reports on counts once it is this old. */
export const screenWaitMs = 60_000;
/** How often each server process says that it runs. */
export const membershipRenewMs = 2000;

// Keepers
/** The least that a policy's `screenshotMs` may be. */
export const leastScreenshotMs = 1000;
/** The longest that a keeper's poll for requests waits. */
export const keeperPollMs = 20_000;
/** The pause after a poll that failed. */
export const keeperRetryMs = 1000;
/** How long a keeper has to answer a request. It is less than a client waits. */
export const keeperAnswerMs = 7000;
/** How long a requested tab has to join, unless the caller gave a `timeoutMs`. */
export const openTabMs = 20_000;

// Devices
/** How long a pairing code lasts. */
export const pairingCodeMs = 600_000;
/** How often a device that shows a code asks whether it is paired. */
export const pairingPollMs = 1000;
/** How long an operator's request waits for the poll of the device with its code. */
export const pairingWaitMs = 5 * pairingPollMs;
/** How often a paired device asks for its URL. */
export const devicePollMs = 2000;
/** How often a device's poll is written down. */
export const deviceSeenMs = 15_000;
/** A device that was seen this recently counts as running. */
export const deviceRunningMs = 3 * deviceSeenMs;

// Uptime and rollouts
export const defaultUptimeMs = 86_400_000;
/** How long a reloaded screen may take to come back, and how long it must then stay well. */
export const rolloutTimeoutMs = 60_000;
export const rolloutSteadyMs = 10_000;
export const rolloutAtOnce = 3;

// Webhooks
export const webhookTimeoutMs = 10_000;
/** The wait after a failure, which doubles up to the longest. */
export const webhookFirstRetryMs = 250;
export const webhookLongestRetryMs = 30_000;
/** After this many failures in a row, a webhook or an alert is shown as failing. */
export const failingAttempts = 3;

// Alerts
/** A message waits until nothing has joined it for this long. */
export const alertQuietMs = 3000;
/** But no longer than this after its first event. */
export const alertGatherMs = 8000;
/** Between two messages. Slack takes one a second, and PagerDuty about two. */
export const alertGapMs = 1000;
/** A sample's answer comes before a client gives up on the request. */
export const alertTestMs = 8000;
export const smtpTimeoutMs = 30_000;

// Single sign-on
/** How often the identity provider is asked about a person who is using the dashboard. */
export const personCheckMs = 5 * 60_000;
/** A person has no access once the provider has not confirmed them for this long. */
export const personTrustMs = 15 * 60_000;
export const personSessionMs = 7 * 86_400_000;
/** For each request to the provider. A sign-in makes up to four. */
export const providerTimeoutMs = 5000;
