import { leaderRequest, pageQuery, policy, roomsQuery, tabsQuery, uuid } from "@tabwatch/protocol";
import type { Context } from "hono";
import { ApiError, throwIfDenied } from "../api-error.ts";
import { readRoom, readRooms } from "../reads/rooms.ts";
import { readCensus, readRoomTabs, readTab, readTabs } from "../reads/tabs.ts";
import { route, scoped } from "./route.ts";

const noSuchTab = (room: string) => new ApiError(404, "not-found", `Room ${room} has no such tab.`);

export function tabIdOf(c: Context, room: string) {
  const { data } = uuid.safeParse(c.req.param("id")?.trim());
  if (!data) throw noSuchTab(room);
  return data;
}

export const roomRoutes = [
  route({
    method: "GET",
    path: "/api/rooms",
    access: "observer",
    query: roomsQuery,
    handle: (call) => readRooms(call.database, scoped(call)),
  }),
  route({
    method: "GET",
    path: "/api/rooms/:room",
    access: "observer",
    handle: ({ database, room }) => readRoom(database, room),
  }),
  route({
    method: "PATCH",
    path: "/api/rooms/:room",
    access: "operator",
    body: policy.partial(),
    async handle({ database, engine, room, body }) {
      await engine.decide({ room }, (presence, now) => presence.setPolicy(room, body, now));
      return readRoom(database, room);
    },
  }),
  route({
    method: "PUT",
    path: "/api/rooms/:room/leader",
    access: "operator",
    body: leaderRequest,
    async handle({ database, engine, room, body: { tab } }) {
      throwIfDenied(await engine.decide({ room, tabs: [tab] }, (presence, now) => presence.moveLead(room, tab, now)));
      return readRoom(database, room);
    },
  }),
  route({
    method: "GET",
    path: "/api/rooms/:room/tabs",
    access: "observer",
    query: pageQuery,
    handle: (call) => readRoomTabs(call, call.room, call.query),
  }),
  route({
    method: "GET",
    path: "/api/rooms/:room/tabs/:id",
    access: "observer",
    async handle(call) {
      const tab = await readTab(call, call.room, tabIdOf(call.c, call.room));
      if (!tab) throw noSuchTab(call.room);
      return tab;
    },
  }),
  route({
    method: "GET",
    path: "/api/rooms/:room/tabs/:id/census",
    access: "observer",
    async handle(call) {
      const census = await readCensus(call, call.room, tabIdOf(call.c, call.room));
      if (!census) throw noSuchTab(call.room);
      return census;
    },
  }),
  route({
    method: "GET",
    path: "/api/tabs",
    access: "observer",
    query: tabsQuery,
    handle: (call) => readTabs(call, scoped(call)),
  }),
];
