import { Api } from "../../support/api.ts";
import { expect, test } from "../../support/fixtures.ts";
import { startHaproxy } from "../../support/haproxy.ts";
import { Replica } from "../../support/replica.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { until } from "../../support/wait.ts";
import { countTo, openWatchedTab } from "../../support/watched-tab.ts";

const room = "rolling";
const DEPLOYS = 20;

test("no tab notices 20 rolling deploys behind HAProxy", async ({ realBrowser: browser, site, cluster }) => {
  test.setTimeout(300_000);
  const databaseUrl = await cluster.createDatabase();
  await using first = await new Replica(databaseUrl).untilHealth("ready");
  await using second = await new Replica(databaseUrl).untilHealth("standby");
  await using haproxy = await startHaproxy([first.port, second.port]);
  const api = new Api(haproxy.url, ADMIN_KEY);

  const tabs = [];
  for (const hidden of [false, false, false, true])
    tabs.push(await openWatchedTab({ browser, site, api, room, hidden }));
  const { cursor } = await api.tabs(room);
  for (const { page } of tabs) await page.evaluate("emitSteadily()");

  for (let deploy = 0; deploy < DEPLOYS; deploy++) {
    // Each order comes twice, so that some deploys begin with the writer and some with the standby.
    for (const replica of deploy % 4 < 2 ? [first, second] : [second, first]) {
      expect(await replica.stop()).toBe(0);
      replica.start();
      await replica.untilHealth("standby");
      await until("HAProxy to use the new process", () => haproxy.uses(replica.port));
    }
  }

  const settledAt = Date.now() + 11_000;
  for (const tab of tabs) await tab.untilBeatAfter(settledAt);
  expect(await Promise.all(tabs.map((tab) => tab.noticed()))).toEqual([[], [], [], []]);
  for (const tab of tabs) {
    const outcomes = await tab.outcomes();
    expect(new Set(outcomes)).toEqual(new Set(["ok"]));
    expect(await tab.journaled()).toEqual(countTo(outcomes.length));
  }
  const events = await api.events({ room, after: cursor, limit: "1000" });
  expect(events.filter(({ kind }) => kind !== "app-event")).toEqual([]);
  expect(await api.room(room)).toMatchObject({ leader: tabs[0].id, term: 1, counts: { present: 4 } });
});
