import {
  type EventsPage,
  eventsPage,
  eventsQuery,
  maxPageSize,
  maxStreamPageBytes,
  streamKeepAliveMs,
} from "@tabwatch/protocol";
import { streamSSE } from "hono/streaming";
import { ApiError } from "../api-error.ts";
import { authenticate } from "../auth/authenticate.ts";
import { DatabaseError } from "../db/database.ts";
import { log } from "../log.ts";
import type { FeedQuery } from "../reads/feed.ts";
import { type Call, route, scoped } from "./route.ts";
import { countStream } from "./streams.ts";

const recheckKeyMs = 1000;

const messages = ({ events }: EventsPage) =>
  events.map((event) => `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`).join("");

/** A reader that resumes from where it was loses nothing, so any trouble just ends the stream. */
function stream(
  { c, feed, keys, runtime }: Call<typeof eventsQuery>,
  query: FeedQuery,
  first: EventsPage,
  end: () => void,
) {
  c.header("x-accel-buffering", "no");
  return streamSSE(c, async (output) => {
    let page = first;
    let wroteAt = performance.now();
    let checkedAt = wroteAt;
    const start = first.events[0] ? first.events[0].seq - 1 : first.cursor;
    await output.write(`retry: 1000\nid: ${start}\n\n${messages(first)}`);
    try {
      while (!output.aborted && !feed.closed) {
        const untilCheckMs = Math.max(1, checkedAt + recheckKeyMs - performance.now());
        const grown = page.next !== null || (await feed.grown(page.cursor, untilCheckMs));
        if (grown) page = await feed.read({ ...query, after: page.cursor }, maxStreamPageBytes);
        const quiet = performance.now() - wroteAt >= streamKeepAliveMs;
        // The id keeps a reader whose filter matches nothing from falling behind retention.
        const text = (grown ? messages(page) : "") || (quiet ? `: keep-alive\nid: ${page.cursor}\n\n` : "");
        // After the read, so that nothing which happened since a key ended goes out under it.
        if (text || performance.now() - checkedAt >= recheckKeyMs) {
          await authenticate(c, keys, runtime.publicUrl);
          checkedAt = performance.now();
        }
        if (!text) continue;
        await output.write(text);
        wroteAt = performance.now();
      }
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof DatabaseError)) log.bug("an event stream", error);
    } finally {
      end();
    }
  });
}

export const eventRoutes = [
  route({
    name: "listEvents",
    summary: "Read events in order, as pages or as a stream",
    method: "GET",
    path: "/api/events",
    access: "observer",
    servedBy: "any-process",
    query: eventsQuery,
    answer: eventsPage,
    statuses: [200],
    media: ["text/event-stream"],
    async handle(call) {
      const { c, feed } = call;
      const query = scoped(call);
      if (!c.req.header("accept")?.toLowerCase().includes("text/event-stream")) return feed.read(query);
      const resumed = { ...query, after: c.req.header("last-event-id")?.trim() || query.after, limit: maxPageSize };
      const end = countStream(c.req.raw);
      const first = await feed.read(resumed, maxStreamPageBytes).catch((error) => {
        end();
        throw error;
      });
      return stream(call, resumed, first, end);
    },
  }),
];
