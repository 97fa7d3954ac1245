import {
  buildsPage,
  buildsQuery,
  crashesPage,
  crashesQuery,
  maxAttention,
  overview,
  prefixQuery,
  serversView,
  tabCounts,
  tabFilter,
  trendQuery,
  trendView,
} from "@tabwatch/protocol";
import { requireUnconfined, route, scoped } from "../../http/route.ts";
import { readMissingRooms } from "../rooms/read-rooms.ts";
import { countTabs, readAttention } from "../rooms/read-tabs.ts";
import { readBuilds, readCrashes, readTrend } from "./read-history.ts";

export const summaryRoutes = [
  route({
    name: "getOverview",
    summary: "Read what needs attention",
    method: "GET",
    path: "/api/overview",
    access: "observer",
    query: prefixQuery,
    answer: overview,
    statuses: [200],
    async handle(call) {
      const scope = scoped(call);
      const [counts, rooms, tabs] = await Promise.all([
        countTabs(call, scope),
        readMissingRooms(call, scope, maxAttention + 1),
        readAttention(call, scope, maxAttention + 1),
      ]);
      const more = Math.max(rooms.length, tabs.length) > maxAttention;
      return { ...counts, missingRooms: rooms.slice(0, maxAttention), attention: tabs.slice(0, maxAttention), more };
    },
  }),
  route({
    name: "countTabs",
    summary: "Count tabs by state",
    method: "GET",
    path: "/api/tab-counts",
    access: "observer",
    query: tabFilter,
    answer: tabCounts,
    statuses: [200],
    handle: (call) => countTabs(call, scoped(call)),
  }),
  route({
    name: "getTrend",
    summary: "Count hangs and crashes by hour",
    method: "GET",
    path: "/api/trend",
    access: "observer",
    servedBy: "any-process",
    query: trendQuery,
    answer: trendView,
    statuses: [200],
    handle: (call) => readTrend(call.database, scoped(call)),
  }),
  route({
    name: "listBuilds",
    summary: "List builds with their health, newest first",
    method: "GET",
    path: "/api/builds",
    access: "observer",
    servedBy: "any-process",
    query: buildsQuery,
    answer: buildsPage,
    statuses: [200],
    handle: (call) => readBuilds(call.database, scoped(call)),
  }),
  route({
    name: "listCrashes",
    summary: "List crashes, newest first",
    method: "GET",
    path: "/api/crashes",
    access: "observer",
    servedBy: "any-process",
    query: crashesQuery,
    answer: crashesPage,
    statuses: [200],
    handle: (call) => readCrashes(call.database, scoped(call)),
  }),
  route({
    name: "listServers",
    summary: "List the writer and its standbys, for a key with no prefix",
    method: "GET",
    path: "/api/servers",
    access: "observer",
    servedBy: "any-process",
    answer: serversView,
    statuses: [200],
    handle({ principal, membership }) {
      requireUnconfined(principal);
      return membership.list();
    },
  }),
];
