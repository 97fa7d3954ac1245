import { test as base, createStage, expect } from "../../support/sdk-stage.ts";
import { until } from "../../support/wait.ts";

export { allAtOnce } from "../../support/sdk-stage.ts";
export { expect };

/** With a second history entry no browser lets the page close itself, so it can be looked at after its end. */
export const STAY = `history.pushState(null, "");`;

/** `ends` lists what the page's `end` handler was given, and the command `gate` runs until `finish()`. */
const CONNECT = `ends = [];
  tab = Tabwatch.connect(options);
  tab.on("end", (end) => ends.push(end));
  tab.handle("gate", () => new Promise((resolve) => (finish = resolve)));`;

function createHolds(stage) {
  const { api } = stage;
  return (room: string) => {
    const route = `/api/rooms/${room}`;
    return {
      api,
      route,
      policy: (policy) => api.json("PATCH", route, policy),
      end: (force?: boolean) => api.json("POST", `${route}/end`, { force }),
      hold: async (name, body = {}) => (await api.json("PUT", `${route}/holders/${name}`, body)).lease,
      release: async (name, lease) => (await api.request("DELETE", `${route}/holders/${name}?lease=${lease}`)).status,

      openUnconnected: (before: string) => stage.open(room, { before, script: "" }),
      async open({ before = STAY, script = "", managed = false } = {}) {
        const token = await api.token(room, { can: managed ? ["lead", "managed"] : ["lead"] });
        const page = await stage.join(room, { token, before, script: `${CONNECT} ${script}` });
        const { id } = page;
        return Object.assign(page, {
          view: () => api.tab(room, id),
          untilView: (wanted) => api.untilTab(room, id, wanted),
          untilKept: (reason, why) => api.untilEvent(room, { kind: "end-declined", tab: id, data: { reason, why } }),
          untilEnded: (cause) => api.untilTab(room, id, { state: "ended", cause }),
          ask: (what, body = {}) => api.request("POST", `${route}/tabs/${id}/${what}`, body),
          async startCommand() {
            await api.json("POST", `${route}/commands`, { name: "gate", tab: id, async: true, timeoutMs: 60_000 });
            await until("the command to start", () => page.evaluate(`"finish" in window`));
          },
        });
      },
    };
  };
}

type Rooms = ReturnType<typeof createHolds>;

/** The pages of `typedRooms` are Playwright's own, which have a keyboard. */
export const test = base.extend<{ rooms: Rooms; typedRooms: Rooms }>({
  rooms: ({ stage }, use) => use(createHolds(stage)),
  typedRooms({ context, server, site }, use) {
    async function open(url: string) {
      const page = await context.newPage();
      await page.goto(url);
      return page;
    }
    return use(createHolds(createStage({ realBrowser: { open }, server, site })));
  },
});
