import { expect, test } from "bun:test";
import { RawTab } from "../../support/raw-tab.ts";
import { startRelay } from "../../support/relay.ts";
import { Server } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();

const changed = (url, parts) => Object.assign(new URL(url), parts).href;
const lines = ({ process }) =>
  process.output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).message);

async function expectRefusal(settings, cause) {
  await using server = new Server(suite.server.databaseUrl, settings);
  expect(await server.process.exited).toBe(1);
  expect(lines(server)).toEqual([expect.stringMatching(cause)]);
  expect(server.process.output).not.toContain(new URL(suite.server.databaseUrl).password);
}

test.each([
  ["PORT", "http"],
  ["DATABASE_URL", "not a URL"],
  ["TABWATCH_ADMIN_KEY", "short"],
  ["TABWATCH_ADMIN_KEY", undefined],
])("%s set to %p stops the start with one line that names it", (name, value) => expectRefusal({ [name]: value }, name));

test("a taken port stops the start with one line, and its owner is unharmed", async () => {
  await expectRefusal(
    { PORT: `${suite.server.port}` },
    new RegExp(`${suite.server.port}.*PORT|PORT.*${suite.server.port}`),
  );
  expect(await suite.server.health()).toBe("ready");
});

test.each([
  ["a wrong password", { password: "wrong" }, /password/],
  ["a database that does not exist", { pathname: "/missing" }, /"missing" does not exist/],
])("%s stops the start with one line", (_name, parts, cause) =>
  expectRefusal({ DATABASE_URL: changed(suite.server.databaseUrl, parts) }, cause),
);

test("a database that goes away costs readiness and no socket, and is named without a stack trace", async () => {
  const direct = await suite.cluster.createDatabase();
  using relay = await startRelay(Number(new URL(direct).port));
  await using server = await Server.start(changed(direct, { port: relay.port }));
  const tab = await RawTab.join(server.url, "outage", await server.api.token("outage"));
  await server.api.untilEvent("outage", { kind: "leader-changed" });
  const history = await server.api.events({ room: "outage" });
  const printed = lines(server).length;

  relay.hold();
  relay.reset();
  await server.untilHealth("standby");
  const refusal = await server.api.request("POST", "/api/rooms/outage/tokens", {});
  expect(refusal.status).toBe(503);
  expect(await refusal.json()).toEqual({ error: { code: expect.any(String), message: expect.any(String) } });

  relay.release();
  await server.untilHealth("ready");
  tab.send({ t: "emit", n: 1, name: "back" });
  const back = await server.api.untilEvent("outage", { kind: "app-event" });
  expect(await server.api.events({ room: "outage" })).toEqual([...history, back]);
  expect(lines(server).slice(printed).join("\n")).toMatch(/database/i);
  expect(server.process.output).not.toMatch(/^\s+at /m);
});

test("a start while the database is away says so, waits, and then becomes ready", async () => {
  const direct = await suite.cluster.createDatabase();
  using relay = await startRelay(Number(new URL(direct).port));
  relay.hold();
  await using server = new Server(changed(direct, { port: relay.port }));

  await server.process.until("a complaint", () => /database/i.test(server.process.output));
  expect(await server.health()).toBeOneOf(["starting", "standby"]);
  relay.release();
  await server.untilHealth("ready");
  expect(server.process.output).not.toMatch(/^\s+at /m);
});
