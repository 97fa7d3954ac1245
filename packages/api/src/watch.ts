// A live picture for a screen. The feed says when to look again, and the server says what is there,
// so no reader ever works out a verdict for itself.
import type { EventView } from "@tabwatch/protocol";
import type { Client } from "./client.ts";
import { CursorExpiredError, type TabwatchError } from "./errors.ts";
import type { EventFilter } from "./queries.ts";
import { retrying, sleep } from "./retry.ts";

/** However many events arrive, snapshots are this far apart. */
const minRefreshMs = 200;
/** Labels, visibility and the census change without an event. */
const maxRefreshMs = 3000;

export type Picture<Snapshot> = {
  /** Undefined until it has loaded. */
  snapshot?: Snapshot;
  /** The latest events, oldest first. Undefined until they have loaded. */
  events?: EventView[];
  /** Set while the rest may be out of date. */
  outage?: TabwatchError;
};

export type WatchOptions<Snapshot> = {
  load: (signal: AbortSignal) => Promise<Snapshot>;
  filter: EventFilter;
  /** How many of the latest events the picture holds. The default is 50. */
  keptEvents?: number;
  onPicture: (picture: Picture<Snapshot>) => void;
  signal: AbortSignal;
};

/** Resolves once the signal aborts, and rejects if the server refuses. Either way `onPicture` is not called again. */
export async function watch<Snapshot>(api: Client, options: WatchOptions<Snapshot>): Promise<void> {
  const { keptEvents = 50 } = options;
  const stop = new AbortController();
  const signal = AbortSignal.any([options.signal, stop.signal]);
  let state: Picture<Snapshot> & { feedOutage?: TabwatchError } = {};
  let outdated = false;

  function update(change: typeof state) {
    state = { ...state, ...change };
    const { snapshot, events, outage, feedOutage } = state;
    if (!signal.aborted) options.onPicture({ snapshot, events, outage: outage ?? feedOutage });
  }

  async function refreshSnapshot() {
    while (!signal.aborted) {
      outdated = false;
      const snapshot = await retrying(() => options.load(signal), { signal, onRetry: (outage) => update({ outage }) });
      update({ snapshot, outage: undefined });
      for (let waitedMs = 0; waitedMs < maxRefreshMs && !signal.aborted; waitedMs += minRefreshMs) {
        await sleep(minRefreshMs, signal);
        if (outdated) break;
      }
    }
  }

  /** Large events end a page early, and a picture with fewer than were asked for would pass for all that there are. */
  async function latestEvents() {
    let { events, cursor, next } = await api.listEvents({ ...options.filter, last: keptEvents }, { signal });
    while (next !== null && events.length < keptEvents) {
      const page = await api.listEvents(
        { ...options.filter, after: next, limit: keptEvents - events.length },
        { signal },
      );
      events = [...events, ...page.events];
      ({ cursor, next } = page);
    }
    return { events, cursor };
  }

  async function followEvents() {
    const call = { signal, onRetry: (feedOutage: TabwatchError) => update({ feedOutage }) };
    let { events, cursor } = await retrying(latestEvents, call);
    update({ events });
    const onOpen = () => {
      // Something may have happened between the last snapshot and this stream's start.
      outdated = true;
      update({ feedOutage: undefined });
    };
    for await (const { event } of api.feed({ ...options.filter, after: cursor }, { ...call, onOpen })) {
      outdated ||= event.kind !== "app-event";
      events = [...events, event].slice(-keptEvents);
      update({ events });
    }
  }

  /** A screen that slept for longer than retention needs only the latest events. */
  const followThroughExpiry = (): Promise<void> =>
    followEvents().catch((error) =>
      error instanceof CursorExpiredError ? followThroughExpiry() : Promise.reject(error),
    );

  try {
    await Promise.all([refreshSnapshot(), followThroughExpiry()]);
  } catch (error) {
    if (!options.signal.aborted) throw error;
  } finally {
    stop.abort();
  }
}
