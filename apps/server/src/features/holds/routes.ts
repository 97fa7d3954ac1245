import {
  crashRequest,
  endMs,
  endRequest,
  holdRequest,
  parseAs,
  releaseQuery,
  roomEnding,
  scheduledClose,
  tabView,
  takenHold,
  trimmedName,
} from "@tabwatch/protocol";
import type { Context } from "hono";
import { z } from "zod";
import { throwIfDenied } from "../../base/api-error.ts";
import { route } from "../../http/route.ts";
import { readTab } from "../rooms/read-tabs.ts";
import { noSuchTab, tabIdOf } from "../rooms/routes.ts";

const lookEveryMs = 20;

const holderOf = (c: Context) => parseAs(z.object({ name: trimmedName }), c.req.param()).name;

export const holdRoutes = [
  route({
    name: "takeHold",
    summary: "Take or renew a hold",
    method: "PUT",
    path: "/api/rooms/:room/holders/:name",
    access: "caller",
    body: holdRequest,
    answer: takenHold,
    statuses: [200],
    handle({ c, engine, room, body: { tabs = null, ttlMs = null, viewing } }) {
      const holder = { name: holderOf(c), tabs, ttlMs, viewing };
      const wanted = { room, user: holder.name, held: tabs ?? [] };
      engine.step((presence, now) => presence.renewing(room, holder.name, now));
      return engine.decide(wanted, (presence, now) => throwIfDenied(presence.hold(room, holder, now)));
    },
  }),
  route({
    name: "releaseHold",
    summary: "Release a hold",
    method: "DELETE",
    path: "/api/rooms/:room/holders/:name",
    access: "caller",
    query: releaseQuery,
    answer: null,
    statuses: [204],
    async handle({ c, engine, room, query }) {
      throwIfDenied(
        await engine.decide({ room }, (presence, now) => presence.release(room, holderOf(c), query.lease, now)),
      );
    },
  }),
  route({
    name: "closeTab",
    summary: "Schedule the close of a tab",
    method: "POST",
    path: "/api/rooms/:room/tabs/:id/close",
    access: "operator",
    body: endRequest,
    answer: scheduledClose,
    statuses: [202],
    async handle({ c, engine, room, body }) {
      const id = tabIdOf(c, room);
      const closing = await engine.decide({ room, tabs: [id] }, (presence, now) =>
        presence.close(room, id, body.force, now),
      );
      return throwIfDenied(closing);
    },
  }),
  route({
    name: "restoreTab",
    summary: "Take a close back",
    method: "POST",
    path: "/api/rooms/:room/tabs/:id/restore",
    access: "operator",
    answer: tabView,
    statuses: [200],
    async handle(call) {
      const { c, engine, room } = call;
      const id = tabIdOf(c, room);
      throwIfDenied(await engine.decide({ room, tabs: [id] }, (presence, now) => presence.cancelClose(room, id, now)));
      const tab = await readTab({ database: call.database, engine }, room, id);
      if (!tab) throw noSuchTab(room);
      return tab;
    },
  }),
  route({
    name: "confirmCrash",
    summary: "Confirm a crash that DevTools saw",
    method: "POST",
    path: "/api/rooms/:room/tabs/:id/crash",
    access: "operator",
    body: crashRequest,
    answer: null,
    statuses: [204],
    async handle({ c, engine, room, body: { load, cause } }) {
      const tab = tabIdOf(c, room);
      await engine.decide({ room, tabs: [tab] }, (presence, now) => presence.report({ room, tab, load }, cause, now));
    },
  }),
  route({
    name: "endRoom",
    summary: "End every tab in the room",
    method: "POST",
    path: "/api/rooms/:room/end",
    access: "operator",
    body: endRequest,
    answer: roomEnding,
    statuses: [200],
    async handle({ engine, room, body }) {
      const ids = await engine.decide({ room }, (presence, now) => presence.endRoom(room, body.force, now));
      const giveUpAt = performance.now() + endMs;
      while (performance.now() < giveUpAt && engine.step((presence) => presence.roomEnding(room, ids).open)) {
        await Bun.sleep(lookEveryMs);
      }
      return engine.report((presence) => presence.roomEnding(room, ids).answer);
    },
  }),
];
