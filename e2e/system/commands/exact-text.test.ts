import { expect, test } from "bun:test";
import { createClient } from "@tabwatch/api";
import { SQL } from "bun";
import { openAgent } from "../../support/agent.ts";
import { settingsFor, tabwatch } from "../../support/cli.ts";
import { FakePage } from "../../support/fake-page.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";

const suite = useSuite();
const text = "a\0b\ud800c\udfff \\u0000 😀";
const odd = { "k\0": [text], "k\ud800": 1, "k\ufffd": 2, exactJson: "{}" };
const clientOf = ({ url }) => createClient({ url, key: ADMIN_KEY });

test("a NUL and a lone surrogate pass through HTTP, the typed client, the CLI and MCP, and are read again", async () => {
  const { server } = suite;
  const client = clientOf(server);
  using _page = await FakePage.open(server, "exact", { echo: (args) => args });
  await using agent = await openAgent("http", { url: server.url, key: ADMIN_KEY });
  const echo = { name: "echo", args: odd };
  const cli = async (...args) => JSON.parse((await tabwatch(settingsFor(server), args)).out);
  const broadcast = async () => (await client.broadcast({ ...echo, room: "exact", id: "all" })).results[0].value;
  expect([
    (await server.api.json("POST", "/api/rooms/exact/commands", { ...echo, id: "http" })).value,
    (await client.runCommand("exact", { ...echo, id: "typed" })).value,
    await cli("run", "exact", "echo", JSON.stringify(odd), "--id", "cli"),
    (await agent.call("run_command", { room: "exact", ...echo, id: "mcp" })).value,
    await broadcast(),
  ]).toEqual(Array(5).fill(odd));

  await server.restart();
  expect([
    await server.api.json("GET", "/api/rooms/exact/commands/http/result"),
    (await client.runCommand("exact", { ...echo, id: "typed" })).value,
    await cli("command", "exact", "cli"),
    (await agent.call("get_command", { room: "exact", id: "mcp" })).value,
    await broadcast(),
  ]).toEqual(Array(5).fill(odd));
});

test("so do waiting arguments, progress, an error and an event's data, and SQL still reads them", async () => {
  const { server } = suite;
  const { api, url } = server;
  const client = clientOf(server);
  const read = () => client.getCommand("kept", "one");
  const token = await api.token("kept");
  async function join(identity, started = []) {
    const tab = await RawTab.join(url, "kept", token, identity);
    tab.send({ t: "handlers", handlers: [{ name: "work" }], started });
    return tab;
  }
  await client.sendCommand("kept", { id: "one", name: "work", args: odd, wait: true, async: true, timeoutMs: 60_000 });
  await server.restart();
  const tab = await join();
  await tab.untilFrame("offer");
  tab.send({ t: "accept", id: "one" });
  expect((await tab.untilFrame("go")).args).toEqual(odd);
  tab.send({ t: "progress", id: "one", progress: odd });
  tab.send({ t: "emit", n: 1, name: "saved", data: odd });
  await tab.untilFrame("emitted");

  await server.restart();
  expect((await read()).progress).toEqual(odd);
  const error = { code: text, message: text };
  const back = await join(tab.identity, ["one"]);
  back.send({ t: "result", id: "one", error });
  await back.untilFrame("settled");
  await server.restart();
  expect(await read()).toMatchObject({ outcome: "failed", error });
  expect((await api.events({ room: "kept", kind: "app-event" }))[0].data).toEqual({ name: "saved", data: odd });

  const delivered = [];
  using receiver = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => Response.json(delivered.push(await request.json())),
  });
  await api.json("POST", "/api/webhooks", { url: receiver.url.href, kinds: ["app-event"] });
  (await join(tab.identity)).send({ t: "emit", n: 2, name: "saved", data: odd });
  expect((await until("a delivery", () => delivered[0])).data).toEqual({ name: "saved", data: odd });

  await using sql = new SQL(server.databaseUrl);
  const [row] = await sql`select (select outcome from tabwatch.commands where room = 'kept'),
    data #>> '{data,k\ufffd}' is not null as readable from tabwatch.events where kind = 'app-event'`;
  expect(row).toEqual({ outcome: "failed", readable: true });
});

test("no request that is refused, only reads or finds nothing to do creates a room", async () => {
  const { api } = suite.server;
  const [room, tab] = ["/api/rooms/typo", crypto.randomUUID()];
  const statuses = [];
  async function ask(method, path, body) {
    statuses.push((await api.request(method, path, body)).status);
  }
  await ask("POST", `${room}/commands`, { name: "ping", id: "one" });
  await ask("POST", `${room}/commands`, { name: "ping", tab });
  await suite.server.restart();
  await ask("GET", `${room}/commands/one`);
  await ask("DELETE", `${room}/commands/one`);
  await ask("POST", `${room}/commands`, { name: "other", id: "one" });
  await ask("POST", "/api/broadcasts", { name: "ping", room: "typo" });
  await ask("DELETE", `${room}/holders/agent?lease=1`);
  await ask("POST", `${room}/end`, {});
  await ask("POST", `${room}/tabs/${tab}/close`, {});
  await ask("POST", `${room}/tokens`, {});
  await ask("DELETE", `${room}/tokens?user=ada`);
  await ask("GET", room);
  expect(statuses).toEqual([200, 200, 200, 200, 409, 200, 204, 200, 404, 200, 204, 200]);
  expect((await api.json("GET", "/api/rooms?prefix=typo")).rooms).toEqual([]);
});
