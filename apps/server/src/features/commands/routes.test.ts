import { expect, test } from "bun:test";
import { FakePage, RawTab, until, useServer } from "../../testing/index.ts";

const server = useServer();

test("a command cancelled while its tab was away is aborted on its return, also by another writer", async () => {
  const token = await server.api.token("away");
  const handlers = [{ name: "export" }];
  const tab = await RawTab.join(server.url, "away", token);
  tab.send({ t: "handlers", handlers, started: [] });
  await server.api.json("POST", "/api/rooms/away/commands", { name: "export", id: "long", async: true });
  await tab.untilFrame("offer");
  expect(await server.api.tab("away", tab.id)).toMatchObject({ pendingCommands: 1, runningCommands: 0 });
  tab.send({ t: "accept", id: "long" });
  await tab.untilFrame("go");
  expect(await server.api.tab("away", tab.id)).toMatchObject({ runningCommands: 1 });

  await server.restart();
  await server.api.json("DELETE", "/api/rooms/away/commands/long");
  await server.restart();
  const returned = await RawTab.join(server.url, "away", token, tab.identity);
  returned.send({ t: "handlers", handlers, started: ["long"] });
  expect(await returned.untilFrame("abort")).toMatchObject({ id: "long" });
});

test("a command runs once however often its id is sent, and that id is refused for another request", async () => {
  using page = await FakePage.open(server, "once", { double: (n) => 2 * n });
  const request = { id: "a", name: "double", args: 21 };
  const answered = { outcome: "answered", value: 42, tab: page.id };
  expect(await server.client.sendCommand("once", request)).toMatchObject(answered);
  expect(await server.client.sendCommand("once", request)).toMatchObject(answered);
  expect(await server.client.getCommand("once", "a")).toMatchObject(answered);
  expect(page.runs).toHaveLength(1);

  await expect(server.client.sendCommand("once", { ...request, args: 1 })).rejects.toMatchObject({ status: 409 });
  await expect(server.client.getCommand("once", "b")).rejects.toMatchObject({ status: 404 });
  const observer = await server.clientWith({ role: "observer" });
  await expect(observer.sendCommand("once", { name: "double" })).rejects.toMatchObject({ status: 403 });
});

test("a cancelled command is refused if it had not started, and unknown if it had", async () => {
  const { client } = server;
  await client.sendCommand("nobody", { id: "waits", name: "work", wait: true, async: true });
  expect(await client.cancelCommand("nobody", "waits")).toMatchObject({ outcome: "refused", reason: "cancelled" });

  using page = await FakePage.open(server, "busy", { work: () => new Promise(() => {}) });
  expect(await client.sendCommand("busy", { id: "runs", name: "work", async: true })).toMatchObject({
    outcome: "pending",
  });
  const run = await until("it to start", () => page.runs[0]);
  expect(await client.cancelCommand("busy", "runs")).toMatchObject({ outcome: "unknown", reason: "cancelled" });
  await until("the abort", () => run.stop.signal.aborted);
  await expect(client.cancelCommand("busy", "other")).rejects.toMatchObject({ status: 404 });
});

test("a Blob is uploaded only by the tab that runs the command, and is downloaded whole", async () => {
  using _page = await FakePage.open(server, "files", { shoot: () => new Blob(["pixels"], { type: "image/png" }) });
  const command = await server.client.runCommand("files", { id: "shot", name: "shoot" });
  expect(command).toMatchObject({ outcome: "answered", value: { type: "image/png", size: 6 } });
  expect(await (await server.client.getCommandResult("files", "shot")).text()).toBe("pixels");

  const stranger = await server.api.as(null).request("POST", "/api/rooms/files/commands/shot/upload", "other");
  expect(stranger.status).toBeWithin(400, 500);
  await server.client.runCommand("no-tabs", { id: "refused", name: "shoot" });
  await expect(server.client.getCommandResult("no-tabs", "refused")).rejects.toMatchObject({ code: "no-result" });
});

test("a broadcast runs once in each matching tab, and reaches no room outside its key's prefix", async () => {
  const open = (room, screen) => FakePage.open(server, room, { where: () => room }, { labels: { screen } });
  using lobby = await open("shop:1", "lobby");
  using till = await open("shop:2", "till");
  using elsewhere = await open("shops", "lobby");
  const caller = await server.clientWith({ role: "caller", prefix: "shop" });
  const request = { id: "all", name: "where", labels: { screen: "lobby" } };
  for (const _ of ["first", "repeat"]) {
    expect((await caller.broadcast(request)).results).toMatchObject([{ tab: lobby.id, value: "shop:1" }]);
  }
  expect([lobby, till, elsewhere].map(({ runs }) => runs.length)).toEqual([1, 0, 0]);
  await expect(caller.broadcast({ name: "where", room: "shops" })).rejects.toMatchObject({ status: 403 });
});
