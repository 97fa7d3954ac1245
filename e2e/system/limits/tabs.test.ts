import { expect, test } from "bun:test";
import { newIdentity, RawTab } from "../../support/raw-tab.ts";
import { Server } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();
const room = "lobby";

/** Fifteen tabs, of which five may be watched-only, and one of each such token. */
const smallServer = async () => Server.start(await suite.cluster.createDatabase(), { TABWATCH_MAX_TABS: "15" });

async function refusal({ url }: Server, token: string) {
  const tab = await RawTab.open(url, room);
  tab.hello(token);
  return tab.untilClosed();
}

const over = (limit: string) => ({ code: 1013, reason: `over the limit ${limit}` });

test("maxTabs, maxWatchedTabs, maxWatchedTabsPerToken: new tabs are refused, and known ones return", async () => {
  await using server = await smallServer();
  const { api, url } = server;
  const watched = await Promise.all(Array.from({ length: 6 }, () => api.token(room, { can: [] })));
  const able = await api.token(room);
  const join = async (token, fields = {}) => ({ token, tab: await RawTab.join(url, room, token, fields) });

  const joined = [await join(watched[0])];
  expect(await refusal(server, watched[0])).toEqual(over("maxWatchedTabsPerToken (1)"));
  await api.request("POST", `/api/rooms/${room}/signals`, { t: "arrive", ...newIdentity(), token: watched[0] });
  expect((await api.tabs(room)).tabs).toHaveLength(1);
  joined.push(...(await Promise.all(watched.slice(1, 5).map((token) => join(token)))));
  expect(await refusal(server, watched[5])).toEqual(over("maxWatchedTabs (5)"));
  joined.push(...(await Promise.all(Array.from({ length: 10 }, () => join(able)))));
  expect(await refusal(server, able)).toEqual(over("maxTabs (15)"));

  await server.restart();
  expect(await refusal(server, able)).toEqual(over("maxTabs (15)"));
  await Promise.all(joined.map(({ token, tab }) => join(token, tab.identity)));
  for (const { token, tab } of [joined[0], joined[14]]) {
    await join(token, {
      ...tab.identity,
      load: crypto.randomUUID(),
      before: [{ load: tab.identity.load, over: true }],
    });
    expect(await api.tab(room, tab.id)).toMatchObject({ state: "present", loads: 2 });
  }
  expect((await api.room(room)).counts).toEqual({ present: 15 });
});

test("maxSilentSockets, helloMs: the oldest silent socket makes way, and a real tab gets in", async () => {
  await using server = await smallServer();
  const silent = [];
  for (let n = 0; n < 15; n++) silent.push(await RawTab.open(server.url, room));
  const tab = await RawTab.join(server.url, room, await server.api.token(room));
  expect(await silent[0].untilClosed()).toEqual(over("maxSilentSockets (15)"));
  expect(await silent[1].untilClosed()).toEqual({ code: 4408, reason: expect.stringContaining("helloMs") });
  expect(tab.closed).toBeNull();
});
