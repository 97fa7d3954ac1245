import { expect, test } from "../../support/fixtures.ts";
import { openTab } from "../../support/sdk-tab.ts";

const room = "restart";

for (const engine of ["chromium", "firefox"]) {
  test.describe(engine, () => {
    test.use({ engine });

    test("a restart changes nothing for real tabs or in their history", async ({ realBrowser, server, site }) => {
      const { api } = server;
      const connect = { url: server.url, token: await api.token(room) };
      const leader = await openTab(realBrowser, site, { connect });
      await api.untilTab(room, leader.id, { state: "present", leader: true });
      const hidden = await openTab(realBrowser, site, { connect });
      await hidden.page.hide();
      await api.untilTab(room, hidden.id, { state: "present", visibility: "hidden" });
      await api.untilEvent(room, { tab: hidden.id, state: "present" });
      const { cursor } = await api.tabs(room);

      expect(await server.stop("SIGTERM")).toBe(0);
      await server.restart();

      // A new writer gives tabs 10 s to return, so a wrong verdict would show only after that.
      const settledAt = Date.now() + 11_000;
      for (const { id } of [leader, hidden]) {
        const lastBeatAt = async () => Date.parse((await api.tab(room, id)).lastBeatAt);
        await expect.poll(lastBeatAt, { timeout: 25_000, intervals: [250] }).toBeGreaterThan(settledAt);
      }

      expect(await api.events({ room, after: cursor })).toEqual([]);
      expect(await api.room(room)).toMatchObject({ leader: leader.id, term: 1, counts: { present: 2 } });
      const seenByPage = `[tab.id, tab.isLeader, tab.connection, connections.includes("offline")]`;
      expect(await leader.page.evaluate(seenByPage)).toEqual([leader.id, true, "connected", false]);
      expect(await hidden.page.evaluate(seenByPage)).toEqual([hidden.id, false, "connected", false]);
    });
  });
}
