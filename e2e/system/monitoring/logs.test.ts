import { expect, test } from "bun:test";
import { join } from "node:path";
import jwt from "jsonwebtoken";
import { FakePage } from "../../support/fake-page.ts";
import { freePort } from "../../support/ports.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { startRelay } from "../../support/relay.ts";
import { Server } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();
const mark = "MARKED";
const source = (path) => JSON.stringify(join(import.meta.dir, "../../../apps", path));

function entriesOf(output: string) {
  const entries = output
    .trimEnd()
    .split("\n")
    .map((line) => (line.startsWith("{") ? JSON.parse(line) : line));
  const entry = { time: expect.stringMatching(/^\d{4}-.*Z$/), level: expect.stringMatching(/^(info|warn|error)$/) };
  expect(entries).toEqual(entries.map(() => expect.objectContaining({ ...entry, message: expect.any(String) })));
  return entries;
}

test("through traffic and failures, every line is JSON and none holds a secret", async () => {
  const direct = await suite.cluster.createDatabase();
  const psql = (statement) => suite.cluster.psql(direct, statement);
  await psql(`create role logged superuser login password '${mark}-password'`);
  using relay = await startRelay(Number(new URL(direct).port));
  const url = Object.assign(new URL(direct), { port: relay.port, username: "logged", password: `${mark}-password` });
  const [adminKey, tokenSecret] = ["key", "secret"].map((name) => `${mark}-${name}-${"0".repeat(32)}`);
  await using server = await Server.start(url.href, {
    TABWATCH_ADMIN_KEY: adminKey,
    TABWATCH_TOKEN_SECRET: tokenSecret,
  });
  Object.assign(server, { api: server.api.as(adminKey) });
  const { api } = server;
  const logged = (phrase) => server.process.until(phrase, () => server.process.output.includes(phrase));

  const { id, key } = await api.json("POST", "/api/keys", { role: "caller" });
  const { ticket } = await api.json("POST", "/api/tickets");
  const signIn = await api.as(null).request("POST", "/api/session", { ticket });
  const cookie = signIn.headers.get("set-cookie").match(/=([^;]+)/)[1];
  const nobody = `http://user:${mark}@127.0.0.1:${freePort()}/${mark}?token=${mark}`;
  const { secret: signingSecret } = await api.json("POST", "/api/webhooks", { url: nobody });
  const token = await api.token("logs");
  const ownToken = jwt.sign({ room: "logs", sub: mark }, tokenSecret);
  const tab = await RawTab.join(server.url, "logs", ownToken);
  using _page = await FakePage.open(server, "logs", { fail: (args) => Promise.reject(new Error(args)) });
  await api.as(key).json("POST", "/api/rooms/logs/commands", { name: "fail", args: mark });
  await logged("is failing");

  // Bad input
  await api.as(mark).request("GET", `/api/rooms?token=${token}`);
  await api.request("POST", "/api/rooms/logs/commands", `{"args": ${mark}`);
  await api.request("POST", "/mcp", `{"args": ${mark}`, { accept: "application/json, text/event-stream" });
  (await RawTab.open(server.url, "other")).hello(token);
  tab.send(`{"t": "emit", ${mark}`);

  // PostgreSQL quotes a value that it cannot take: here in a request, and below in the journal.
  await psql("alter table tabwatch.keys add check (prefix::int > 0)");
  expect((await api.request("POST", "/api/keys", { role: "observer", prefix: mark })).status).toBe(500);

  // An export that breaks off, and an outage
  await psql(`insert into tabwatch.events (fence, seq, at, room, kind, data)
    select 1, n, now(), 'export', 'app-event', jsonb_build_object('x', repeat('x', 2000)) from generate_series(1, 20000) n`);
  const exporting = await api.as(key).request("GET", "/api/events.csv?room=export");
  await api.request("DELETE", `/api/keys/${id}`);
  await expect(exporting.text()).rejects.toThrow();
  relay.hold();
  relay.reset();
  await logged("The database is away");
  relay.release();
  await logged("The database is back");
  await server.untilHealth("ready");

  await psql("alter table tabwatch.command_records add check ((record #>> '{order,name}')::int > 0) not valid");
  await api.request("POST", "/api/rooms/logs/commands", { name: mark, args: mark });
  await logged("No longer the writer");
  await server.stop();

  const { output } = server.process;
  for (const secret of [mark, key, ticket, cookie, signingSecret, token, ownToken])
    expect(output).not.toContain(secret);
  const entries = entriesOf(output);
  expect(entries).toContainEqual(expect.objectContaining({ level: "info", tabs: 0, clean: true }));
  expect(entries.find(({ level }) => level === "error")).toMatchObject({
    method: "POST",
    route: "/api/keys",
    error: { name: "DatabaseError", code: "22P02", frames: expect.arrayContaining([expect.stringContaining(".ts:")]) },
  });
});

test("a wrong password stops the start with one line of JSON that does not hold it", async () => {
  await using server = new Server(Object.assign(new URL(suite.server.databaseUrl), { password: mark }).href);
  expect(await server.process.exited).toBe(1);
  expect(server.process.output).not.toContain(mark);
  expect(entriesOf(server.process.output)).toMatchObject([{ level: "error" }]);
});

test("the local banner stays plain beside the JSON", async () => {
  await using server = await Server.start(undefined, { TABWATCH_DATA_DIR: suite.cluster.dataDir });
  await server.process.until("the banner", () => server.process.output.includes("onload="));
  const [log, banner] = server.process.output.split("\nDashboard");
  expect(entriesOf(log).at(-1)).toMatchObject({ health: "ready", url: server.url });
  expect(banner).toMatch(
    /^ {2}http\S+#ticket=\S+$.*^ {2}psql \S+$.*^ {2}<link rel="preload" as="script" href="[^"]+" data-token="/ms,
  );
  await server.stop();
});

const failing = `
  import { log } from ${source("server/src/base/log.ts")};
  const secret = process.env.SECRET;
  log.info("Two\\nlines.", { fence: 1 });
  const cause = Object.assign(new RangeError(secret + "\\n    at " + secret + ":1:1", { cause: secret }), { code: secret + "-1", input: secret });
  log.bug("a test", new TypeError(secret, { cause }));`;

test("an internal error is logged with its frames and causes, and none of their text", async () => {
  const { stdout, stderr } = await Bun.$`${process.execPath} -e ${failing}`.env({ SECRET: mark }).quiet();
  expect(`${stdout}${stderr}`).not.toContain(mark);
  expect(entriesOf(`${stdout}${stderr}`)).toMatchObject([
    { level: "info", message: "Two lines.", fence: 1 },
    { level: "error", error: { name: "TypeError", frames: [expect.any(String)], cause: { name: "RangeError" } } },
  ]);
});

test("at a terminal the lines are plain", async () => {
  let shown = "";
  const closed = Promise.withResolvers();
  const terminal = { data: (_terminal, bytes) => (shown += Buffer.from(bytes)), exit: closed.resolve };
  Bun.spawn([process.execPath, "-e", failing], { env: { SECRET: mark, NO_COLOR: "1" }, terminal });
  await closed.promise;
  expect(shown).toMatch(/^\d{4}-\S+Z Two lines\.\r\n\S+Z Internal error in a test\. TypeError\r\n {4}at /);
  expect(shown).not.toContain(mark);
});
