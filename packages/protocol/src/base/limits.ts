// Every limit that a user can meet. `relations.test.ts` says how they depend on each other and on the timings.

/** One frame, or one request body. */
export const maxMessageBytes = 1024 * 1024;
export const maxJsonDepth = 64;
/** Brackets, braces and commas in JSON from a sender with neither a key nor abilities. Parsing costs by these. */
export const maxStrangerValues = 20_000;
export const maxLabels = 32;
export const maxGauges = 16;
/** Names, labels, builds, users and activities. */
export const maxNameLength = 256;
/** URLs and error messages. Longer ones are cut. */
export const maxTextLength = 2048;

/** Tabs that are not gone. `TABWATCH_MAX_TABS` changes it, and the next three in proportion. */
export const maxTabs = 15_000;
/** Tabs whose token has no abilities, and so may be public. */
export const maxWatchedTabs = 5000;
export const maxWatchedTabsPerToken = 1000;
/** Sockets that have yet to say hello. Every tab may be one at once, after a restart. */
export const maxSilentSockets = maxTabs;
/** This many file descriptors are never given to tabs, or a third of all if that is fewer. */
export const reservedOpenFiles = 256;
/** Once a watched-only tab has used its burst of writes, it is written down only this often. */
export const watchedWriteMs = 5000;
export const watchedWriteBurst = 30;

/** Database reads for signals from unknown tabs, and as many for crash reports. */
export const lookUpsPerSecond = 100;
export const lookUpBurst = 500;

/** What the request bodies of one kind may hold in memory together. Small ones are not counted. */
export const maxIncomingBytes = 128 * 1024 * 1024;
/** The same for answers to reads, until their readers have taken them. */
export const maxOutgoingBytes = 128 * 1024 * 1024;
export const smallBodyBytes = 64 * 1024;
/** A body has this long to arrive, and longer for what has arrived. */
export const bodyMs = 5000;
export const leastBodyBytesPerSecond = 4096;
/** Event streams and exports that one process has open. */
export const maxStreams = 500;

export const messagesPerSecond = 50;
export const messageBurst = 500;
/** A long message counts as several, so that no one tab can fill the journal's buffer. */
export const messageCost = (text: { length: number }) => 1 + Math.floor(text.length / 8192);
/** Bytes queued for a socket whose peer is not reading. */
export const maxSocketBacklogBytes = 4 * maxMessageBytes;
/** Events that a page may have emitted and not yet had acknowledged. */
export const maxQueuedEmits = 1000;
/** What may wait in memory for a database that is away. */
export const maxBufferedEvents = 200_000;
export const maxBufferedBytes = 128 * 1024 * 1024;
/** While this much waits for the database, tabs' long messages are turned away, and sent again later. */
export const busyJournalBytes = maxBufferedBytes / 4;
/** A writer whose commits are further behind than this stops deciding until they have caught up. */
export const maxJournalLagMs = 10_000;

export const defaultPageSize = 100;
export const maxPageSize = 1000;
/** A page of events or tabs ends with the item that takes it past this. */
export const maxPageBytes = 4 * 1024 * 1024;
/** The same for a stream, which holds a page for a reader that does not read. */
export const maxStreamPageBytes = 128 * 1024;

/** How many census samples and page errors a tab keeps. */
export const keptSamples = 6;
/** How many earlier loads of a tab can still be recognised and revised. */
export const keptLoads = 4;
/** How many runs of numbers that a load's events have passed over are remembered. */
export const keptEmitGaps = 100;

export const maxBlobBytes = 32 * 1024 * 1024;
export const maxHandlers = 128;
/** All of a page's handlers with their descriptions and schemas, as JSON. */
export const maxHandlersBytes = 128 * 1024;
/** Unsettled commands for one tab, or for one room with no leader. */
export const maxPendingCommands = 1000;
/** The `args` of all unsettled commands, as JSON. A broadcast's count once for each tab, and small ones not at all. */
export const maxPendingArgsBytes = maxBufferedBytes / 4;
export const smallArgsBytes = 1024;

/** How much of a result an agent is shown over MCP. */
export const maxAgentChars = 50_000;
/** As base64 this is just under the 5 MB that models take. */
export const maxAgentImageBytes = 3_700_000;

/** How many of the others a tab is told of, and how long that list may be as JSON. */
export const maxPeers = 100;
export const maxPeersBytes = 256 * 1024;
/** What one room may send about peers in each `peersMs`. The other tabs wait for their turn. */
export const maxPeerFramesPerTurn = 250;
export const maxPeerBytesPerTurn = 1024 * 1024;

export const maxHeldTabs = 500;
export const maxHolders = 200;

export const maxTrendHours = 31 * 24;
/** Rooms, and tabs, that the overview lists. */
export const maxAttention = 20;

export const maxWebhooks = 100;
/** How many events one query reads for a webhook, to find its next or to count its backlog. */
export const webhookScanEvents = 10_000;
