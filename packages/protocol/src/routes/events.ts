import { eventsQuery, exportQuery } from "../api/event-queries.ts";
import { eventsPage } from "../api/resources.ts";
import type { RouteTable } from "./route.ts";

export const eventRoutes = {
  listEvents: {
    summary: "Read events in order, as pages or as a stream",
    method: "GET",
    path: "/api/events",
    access: "observer",
    servedBy: "any-process",
    query: eventsQuery,
    answer: eventsPage,
    statuses: [200],
    media: ["text/event-stream"],
  },
  exportEvents: {
    summary: "Export all matching events",
    method: "GET",
    path: "/api/events.csv",
    access: "observer",
    servedBy: "any-process",
    query: exportQuery,
    answer: null,
    statuses: [200],
    media: ["text/csv"],
  },
} as const satisfies RouteTable;
