import {
  broadcastRequest,
  broadcastView,
  commandQuery,
  commandRequest,
  commandsPage,
  commandView,
} from "../api/commands.ts";
import { pageQuery } from "../api/resources.ts";
import { maxBlobBytes } from "../base/limits.ts";
import type { RouteTable } from "./route.ts";

export const commandRoutes = {
  runCommand: {
    summary: "Run a command in the room's leader, or in one tab",
    method: "POST",
    path: "/api/rooms/:room/commands",
    access: "caller",
    body: commandRequest,
    answer: commandView,
    statuses: [200, 202],
  },
  getCommand: {
    summary: "Read a command, or wait for its outcome",
    method: "GET",
    path: "/api/rooms/:room/commands/:id",
    access: "observer",
    query: commandQuery,
    answer: commandView,
    statuses: [200],
  },
  listTabCommands: {
    summary: "List a tab's commands with their results, newest first",
    method: "GET",
    path: "/api/rooms/:room/tabs/:id/commands",
    access: "observer",
    servedBy: "any-process",
    query: pageQuery,
    answer: commandsPage,
    statuses: [200],
  },
  cancelCommand: {
    summary: "Cancel a command",
    method: "DELETE",
    path: "/api/rooms/:room/commands/:id",
    access: "caller",
    answer: commandView,
    statuses: [200],
  },
  broadcast: {
    summary: "Run a command in every matching tab",
    method: "POST",
    path: "/api/broadcasts",
    access: "caller",
    body: broadcastRequest,
    answer: broadcastView,
    statuses: [200, 202],
  },
  uploadResult: {
    summary: "Upload a command's Blob, as the request's body",
    method: "POST",
    path: "/api/rooms/:room/commands/:id/upload",
    access: "tab",
    bodyLimit: { name: "maxBlobBytes", bytes: maxBlobBytes },
    rawBody: "application/octet-stream",
    answer: null,
    statuses: [204],
  },
  getResult: {
    summary: "Fetch an answered command's Blob, or else its value",
    method: "GET",
    path: "/api/rooms/:room/commands/:id/result",
    access: "observer",
    answer: null,
    statuses: [200],
    media: ["*/*"],
  },
} as const satisfies RouteTable;
