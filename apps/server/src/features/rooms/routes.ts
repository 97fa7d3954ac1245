import {
  censusView,
  leaderRequest,
  pageQuery,
  policy,
  roomsPage,
  roomsQuery,
  roomTabsPage,
  roomView,
  tabsPage,
  tabsQuery,
  tabView,
  uuid,
} from "@tabwatch/protocol";
import type { Context } from "hono";
import { ApiError, throwIfDenied } from "../../base/api-error.ts";
import { route, scoped } from "../../http/route.ts";
import { readRoom, readRooms } from "./read-rooms.ts";
import { readCensus, readRoomTabs, readTab, readTabs } from "./read-tabs.ts";

export const noSuchTab = (room: string) => new ApiError(404, "not-found", `Room ${room} has no such tab.`);

export function tabIdOf(c: Context, room: string) {
  const { data } = uuid.safeParse(c.req.param("id"));
  if (!data) throw noSuchTab(room);
  return data;
}

export const roomRoutes = [
  route({
    name: "listRooms",
    summary: "List rooms",
    method: "GET",
    path: "/api/rooms",
    access: "observer",
    query: roomsQuery,
    answer: roomsPage,
    statuses: [200],
    handle: (call) => readRooms(call, scoped(call)),
  }),
  route({
    name: "getRoom",
    summary: "Read a room",
    method: "GET",
    path: "/api/rooms/:room",
    access: "observer",
    answer: roomView,
    statuses: [200],
    handle: (call) => readRoom(call, call.room),
  }),
  route({
    name: "setPolicy",
    summary: "Change a room's policy",
    method: "PATCH",
    path: "/api/rooms/:room",
    access: "operator",
    body: policy.partial(),
    answer: roomView,
    statuses: [200],
    async handle({ database, engine, room, body }) {
      await engine.decide({ room }, (presence, now) => presence.setPolicy(room, body, now));
      return readRoom({ database, engine }, room);
    },
  }),
  route({
    name: "moveLead",
    summary: "Move the lead to a tab",
    method: "PUT",
    path: "/api/rooms/:room/leader",
    access: "operator",
    body: leaderRequest,
    answer: roomView,
    statuses: [200],
    async handle({ database, engine, room, body: { tab } }) {
      throwIfDenied(await engine.decide({ room, tabs: [tab] }, (presence, now) => presence.moveLead(room, tab, now)));
      return readRoom({ database, engine }, room);
    },
  }),
  route({
    name: "listRoomTabs",
    summary: "List a room's tabs, with the cursor at which the feed goes on",
    method: "GET",
    path: "/api/rooms/:room/tabs",
    access: "observer",
    query: pageQuery,
    answer: roomTabsPage,
    statuses: [200],
    handle: (call) => readRoomTabs(call, call.room, call.query),
  }),
  route({
    name: "getTab",
    summary: "Read a tab, also one that is gone",
    method: "GET",
    path: "/api/rooms/:room/tabs/:id",
    access: "observer",
    answer: tabView,
    statuses: [200],
    async handle(call) {
      const tab = await readTab(call, call.room, tabIdOf(call.c, call.room));
      if (!tab) throw noSuchTab(call.room);
      return tab;
    },
  }),
  route({
    name: "getCensus",
    summary: "Read the last samples of a tab's current load",
    method: "GET",
    path: "/api/rooms/:room/tabs/:id/census",
    access: "observer",
    answer: censusView,
    statuses: [200],
    async handle(call) {
      const census = await readCensus(call, call.room, tabIdOf(call.c, call.room));
      if (!census) throw noSuchTab(call.room);
      return census;
    },
  }),
  route({
    name: "listTabs",
    summary: "List tabs across rooms",
    method: "GET",
    path: "/api/tabs",
    access: "observer",
    query: tabsQuery,
    answer: tabsPage,
    statuses: [200],
    handle: (call) => readTabs(call, scoped(call)),
  }),
];
