import { expect, test } from "bun:test";
import { createClient } from "@tabwatch/api";
import { settingsFor, start, tabwatch } from "../../support/cli.ts";
import { FakePage } from "../../support/fake-page.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";

const suite = useSuite();
const broadcast = (...args) => tabwatch(settingsFor(suite.server), ["broadcast", ...args]);
const open = (room, handlers, screen) => FakePage.open(suite.server, room, handlers, { labels: { screen } });

test("it runs once in each matching tab, and the exit code tells whether it ran anywhere", async () => {
  const fail = () => Promise.reject(new RangeError("no \x1b[2Jpage"));
  using lobby = await open("kiosk:1", { show: (args) => args, stall: () => new Promise(() => {}) }, "lobby");
  using hall = await open("kiosk:2", { show: fail }, "hall");

  const first = await broadcast("show", '"a\u009b"', "--prefix", "kiosk", "--id", "once");
  const rows = first.out.split("\n", 2).map((line) => line.split("\t"));
  expect([first.code, ...rows]).toEqual([
    1,
    ["kiosk:1", lobby.id, "answered", '"a\\u009b"', lobby.runs[0].id],
    ["kiosk:2", hall.id, "failed", "RangeError: no page", hall.runs[0].id],
  ]);
  const again = await broadcast("show", '"a\u009b"', "--prefix", "kiosk", "--id", "once");
  expect([again.code, again.out]).toEqual([first.code, first.out]);
  expect([lobby.runs.length, hall.runs.length]).toEqual([1, 1]);

  const { code, out } = await broadcast("show", "1", "--label", " screen = lobby", "--json");
  expect([code, JSON.parse(out)]).toMatchObject([0, { results: [{ tab: lobby.id, value: 1 }] }]);
  const stalled = broadcast("stall", "--room", "kiosk:1", "--timeout", "1m");
  const { id } = await until("the start", () => lobby.runs[2]);
  await suite.server.api.json("DELETE", `/api/rooms/kiosk:1/commands/${encodeURIComponent(id)}`);
  expect((await stalled).code).toBe(4);
  expect((await broadcast("absent", "--room", "kiosk:2", "--timeout", "50ms")).code).toBe(3);
  expect(await broadcast("show", "--room", "nobody")).toMatchObject({
    code: 3,
    err: expect.stringContaining("No tab"),
  });
  for (const bad of [[], ["--room", ""], ["--label", "screen"], ["--label", "screen=a", "--label", "screen=hall"]]) {
    expect((await broadcast("show", ...bad)).code).toBe(2);
  }
  expect(hall.runs).toHaveLength(1);
});

test("after Ctrl+C the id that it names gives the outcomes", async () => {
  const finish = Promise.withResolvers();
  using page = await open("stop", { work: () => finish.promise });
  using run = start(settingsFor(suite.server), ["broadcast", "work", "--room", "stop"]);
  await until("the start", () => page.runs[0]);
  run.signal("SIGINT");
  const { code, err } = await run.ended;
  finish.resolve("done");
  const again = await broadcast("work", "--room", "stop", "--id", /--id (\S+)/.exec(err)[1]);
  expect([code, again.out, page.runs.length]).toEqual(["SIGINT", expect.stringContaining('"done"'), 1]);
});

test("a key with a prefix never reads the broadcast of a key with none", async () => {
  using _own = await open("null", {}, "shared");
  using _other = await open("other", {}, "shared");
  const admin = createClient({ url: suite.server.url, key: ADMIN_KEY });
  const { key } = await admin.createKey({ role: "caller", prefix: "null" });
  const roomsOf = async (api) =>
    (await api.broadcast({ id: "same", name: "ping", labels: { screen: "shared" } })).results.map(({ room }) => room);
  expect(await roomsOf(admin)).toEqual(["null", "other"]);
  expect(await roomsOf(createClient({ url: admin.url, key }))).toEqual(["null"]);
});
