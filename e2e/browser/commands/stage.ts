import { test as base, expect } from "../../support/sdk-stage.ts";
import { until } from "../../support/wait.ts";

export { allAtOnce } from "../../support/sdk-stage.ts";
export { expect };

/** `ran` lists the id of each run of a handler made with `on`, in this load and the earlier ones. */
const HANDLERS = `
  ran = JSON.parse(sessionStorage.ran ?? "[]");
  sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  on = (name, handler, options) => tab.handle(name, (args, context) => {
    ran.push(context.id);
    sessionStorage.ran = JSON.stringify(ran);
    return handler(args, context);
  }, options);
  on("echo", (args) => args);
  gates = {};
  on("gate", (args, context) => new Promise((open) => (gates[context.id] = { ...context, open })));`;

function createCommands({ api, open: openPage }) {
  function caller(room: string, through = api) {
    const route = `/api/rooms/${room}/commands`;
    const run = (name, fields = {}) => through.json("POST", route, { name, ...fields });
    const read = (id, waitMs = 0) => through.json("GET", `${route}/${id}?waitMs=${waitMs}`);
    return {
      route,
      run,
      read,
      /** Resolves once the command is accepted. */
      send: (name, id, fields = {}) => run(name, { id, async: true, ...fields }),
      settled: (id) => read(id, 25_000),
      cancel: (id) => through.json("DELETE", `${route}/${id}`),
      untilOutcome: (id, outcome) => until(`${id} to be ${outcome}`, async () => (await read(id)).outcome === outcome),
    };
  }

  /** Opens a tab with the handlers `echo` and `gate`, which runs until the test calls `gates[id].open`. */
  async function open(room: string, { before = "", script = "", through = api } = {}) {
    const page = await openPage(room, {
      before,
      url: through.url,
      token: await through.token(room),
      script: `tab = Tabwatch.connect(options); ${HANDLERS}; ${script}`,
    });
    const id = await until("the SDK to connect", () => page.evaluate(`tab.connection === "connected" && tab.id`));
    await through.untilTab(room, id, { state: "present" });
    const calls = caller(room, through);
    return Object.assign(page, calls, {
      id,
      async start(command, fields = {}) {
        await calls.send("gate", command, { timeoutMs: 60_000, ...fields });
        await page.shows(`"${command}" in gates`, true);
      },
    });
  }

  return { api, caller, open };
}

export const test = base.extend<{ commands: ReturnType<typeof createCommands> }>({
  commands: ({ stage }, use) => use(createCommands(stage)),
});
