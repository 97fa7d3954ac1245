import { expect, test } from "bun:test";
import { connect } from "node:net";
import { Api } from "../../support/api.ts";
import { Child } from "../../support/child.ts";
import { freePort } from "../../support/ports.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { ADMIN_KEY, MAIN } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";

const suite = useSuite();
const limit = 200;

async function startServer() {
  const [port, url] = [freePort(), await suite.cluster.createDatabase()];
  // By name, since a look-up takes files too.
  const DATABASE_URL = url.replace("127.0.0.1", "localhost");
  const env = { PATH: process.env.PATH, PORT: `${port}`, DATABASE_URL, TABWATCH_ADMIN_KEY: ADMIN_KEY };
  const server = new Child(["sh", "-c", `ulimit -n ${limit} && exec "$@"`, "sh", process.execPath, MAIN, "serve"], env);
  await server.until("the start", () => server.output.includes("Tabwatch is ready"));
  const api = new Api(`http://127.0.0.1:${port}`, ADMIN_KEY);
  const token = await api.token("crowd");
  const first = await RawTab.join(api.url, "crowd", token);
  let emits = 0;
  async function expectNewSessions() {
    await suite.cluster.psql(
      url,
      "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()",
    );
    first.send({ t: "emit", n: ++emits, name: "stored" });
    await until("the emit to be stored", () =>
      first.frames.some(({ t, n, error }) => t === "emitted" && n === emits && !error),
    );
  }
  return { server, port, api, token, first, expectNewSessions, [Symbol.asyncDispose]: () => server.kill() };
}

test("reservedOpenFiles: a process that is short of open files refuses new tabs, says why, and keeps its health checks and database", async () => {
  await using started = await startServer();
  const { server, port, api, token, expectNewSessions } = started;
  async function arrive() {
    const tab = await RawTab.open(api.url, "crowd");
    if (!tab.closed) tab.hello(token);
    await until("an answer", () => tab.closed || tab.frames.length);
    return tab;
  }
  const tabs = [];
  while (tabs.length < limit + 40) tabs.push(...(await Promise.all(Array.from({ length: 20 }, arrive))));
  expect(tabs.at(-1).closed).toEqual({ code: 1013, reason: expect.stringContaining("reservedOpenFiles") });
  expect(await (await api.request("GET", "/metrics")).text()).toMatch(/limit="reservedOpenFiles"} [1-9]/);
  expect(server.output.match(/ulimit -n/g)).toHaveLength(1);

  // Each on a connection of its own, which the client would keep.
  for (let n = 0; n < limit; n++) {
    const socket = await Bun.connect({
      hostname: "127.0.0.1",
      port,
      socket: { data: (own, bytes) => own.data.resolve(`${bytes}`) },
      data: Promise.withResolvers(),
    });
    socket.write("GET /api/health/live HTTP/1.1\r\nHost: a\r\n\r\n");
    expect(await socket.data.promise).toStartWith("HTTP/1.1 200");
  }
  await expectNewSessions();

  for (const tab of tabs) tab.crash();
  await until("room for a tab", async () => !(await arrive()).closed);
});

test("connections that send no request cannot keep the database from its files", async () => {
  await using started = await startServer();
  const { server, port, api, token, first, expectNewSessions } = started;
  const silent = new Set();
  // Each that ends is replaced, so no file stays free.
  const refill = setInterval(() => {
    while (silent.size < limit + 50) {
      const socket = connect(port, "127.0.0.1").on("error", () => {});
      silent.add(socket.resume().on("close", () => silent.delete(socket)));
    }
  }, 100);
  try {
    await server.until("the shortage", () => server.output.includes("ulimit -n"));
    await expectNewSessions();
    await expectNewSessions();
  } finally {
    clearInterval(refill);
    for (const socket of silent) socket.destroy();
  }
  await until("the port", () => api.request("GET", "/api/health/live").catch(() => null));
  await RawTab.join(api.url, "crowd", token);
  await expectNewSessions();
  expect(first.closed).toBeFalsy();
});
