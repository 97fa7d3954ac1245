import {
  buildsQuery,
  crashesQuery,
  maxAttention,
  type Overview,
  prefixQuery,
  tabFilter,
  trendQuery,
} from "@tabwatch/protocol";
import { ApiError } from "../api-error.ts";
import { readBuilds, readCrashes, readTrend } from "../reads/history.ts";
import { readMissingRooms } from "../reads/rooms.ts";
import { countTabs, readAttention } from "../reads/tabs.ts";
import { route, scoped } from "./route.ts";

export const summaryRoutes = [
  route({
    method: "GET",
    path: "/api/overview",
    access: "observer",
    query: prefixQuery,
    async handle(call): Promise<Overview> {
      const scope = scoped(call);
      const [counts, rooms, tabs] = await Promise.all([
        countTabs(call.database, scope),
        readMissingRooms(call.database, scope, maxAttention + 1),
        readAttention(call, scope, maxAttention + 1),
      ]);
      const more = Math.max(rooms.length, tabs.length) > maxAttention;
      return { counts, missingRooms: rooms.slice(0, maxAttention), attention: tabs.slice(0, maxAttention), more };
    },
  }),
  route({
    method: "GET",
    path: "/api/tab-counts",
    access: "observer",
    query: tabFilter,
    handle: async (call) => ({ counts: await countTabs(call.database, scoped(call)) }),
  }),
  route({
    method: "GET",
    path: "/api/trend",
    access: "observer",
    servedBy: "any-process",
    query: trendQuery,
    handle: (call) => readTrend(call.database, scoped(call)),
  }),
  route({
    method: "GET",
    path: "/api/builds",
    access: "observer",
    servedBy: "any-process",
    query: buildsQuery,
    handle: (call) => readBuilds(call.database, scoped(call)),
  }),
  route({
    method: "GET",
    path: "/api/crashes",
    access: "observer",
    servedBy: "any-process",
    query: crashesQuery,
    handle: (call) => readCrashes(call.database, scoped(call)),
  }),
  route({
    method: "GET",
    path: "/api/servers",
    access: "observer",
    servedBy: "any-process",
    handle({ principal, roster }) {
      if (principal.prefix !== null) throw new ApiError(403, "forbidden", "This needs a key with no prefix.");
      return roster.list();
    },
  }),
];
