import { expect } from "bun:test";
import { RawTab } from "../../support/raw-tab.ts";
import type { Server } from "../../support/server.ts";

/** Gives a function that joins a room of the suite's server with a new token. */
export const joiner =
  (suite: { server: Server }) =>
  async (room: string, fields = {}) =>
    RawTab.join(suite.server.url, room, await suite.server.api.token(room), fields);

export async function expectRefused(response: Response, status: number, limit: string) {
  expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(`the limit ${limit} (`)]);
}
