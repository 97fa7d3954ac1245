// The journal's events, in order: as pages of JSON, as a stream (stream.ts) or as a CSV file (export.ts).
// All three read the feed (feed.ts), which holds only what is committed, so a standby serves them too.
// A reader that passes its last cursor goes on where it stopped.
import { type eventRoutes, maxPageSize } from "@tabwatch/protocol";
import type { Handlers } from "../../http/route.ts";
import { scoped } from "../../http/scope.ts";
import { exportEvents } from "./export.ts";
import { type StreamNeeds, streamEvents } from "./stream.ts";

export const eventHandlers = (needs: StreamNeeds): Handlers<typeof eventRoutes> => ({
  listEvents(call) {
    const { c } = call;
    const query = scoped(call);
    if (!c.req.header("accept")?.toLowerCase().includes("text/event-stream")) return needs.feed.read(query);
    const after = c.req.header("last-event-id")?.trim() || query.after;
    return streamEvents(needs, c, { ...query, after, limit: maxPageSize });
  },

  exportEvents: (call) => exportEvents(needs, call.c, { ...scoped(call), limit: maxPageSize }),
});
