// A few hundred tabs with mixed fates, for checking counts and lists and for looking at screens.
// `history.ts` makes the gone ones, over the last 30 hours. The open ones are raw tabs, and `cast.ts` names them all.
import { RawTab } from "../raw-tab.ts";
import type { Server } from "../server.ts";
import { member, pick } from "./cast.ts";
import { pastTabs, storeHistory } from "./history.ts";

/** What brings a tab to each state. */
const states: [string, (tab: RawTab) => void][] = [
  ["hung", (tab) => tab.send({ t: "beat", seq: 1e9, lagMs: 5000, nextMs: 5000 })],
  ["unreachable", (tab) => tab.cut()],
  ["suspended", (tab) => tab.send({ t: "beat", seq: 1e9, lagMs: 0, status: { rev: 1, frozen: true } })],
  ...Array.from({ length: 8 }, (): [string, () => void] => ["present", () => {}]),
];

/**
 * Takes a new server, which it restarts. Take the result with `using`.
 * Every state then holds for a minute, after which the unreachable tabs are given up.
 */
export async function seedCrowd(
  server: Pick<Server, "url" | "api" | "databaseUrl" | "stop" | "restart">,
  { open: openTabs = 66 } = {},
) {
  await server.stop();
  await storeHistory(server.databaseUrl as string);
  await server.restart();
  const open = await Promise.all(
    Array.from({ length: openTabs }, async (_, n) => {
      const { room, user, browser, ...hello } = member(pastTabs + n, 1);
      const headers = { "user-agent": browser.replace(" ", "/") };
      const tab = await RawTab.join(server.url, room, await server.api.token(room, { user }), hello, headers);
      const [state, bringAbout] = pick(states, n);
      tab.send({ t: "census", sample: { heapBytes: 3e7 + n * 1e6, domNodes: 900 } });
      bringAbout(tab);
      return Object.assign(tab, { room, user, state });
    }),
  );
  for (const { room, id, state } of open) await server.api.untilTab(room, id, { state } as object);
  return {
    open,
    [Symbol.dispose]() {
      for (const tab of open) tab.cut();
    },
  };
}
