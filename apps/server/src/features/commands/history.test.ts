import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { pages } from "@tabwatch/api";
import { listedResultBytes } from "@tabwatch/protocol";
import { FakePage, useServer } from "../../testing/index.ts";

const server = useServer();
const allPages = (room, tab, limit) =>
  Array.fromAsync(pages((after) => server.client.listTabCommands(room, tab, { limit, after })));

test("a tab's history has each of its commands once, newest first, with what became of it", async () => {
  const { client } = server;
  const late = Promise.withResolvers();
  const message = `No order ${crypto.randomUUID()}\0`;
  using page = await FakePage.open(server, "told", {
    echo: (args) => args,
    fail: () => Promise.reject(new RangeError(message)),
    slow: () => late.promise,
    wait: () => new Promise(() => {}),
  });
  using other = await FakePage.open(server, "told");
  await client.runCommand("told", { id: "a", name: "echo", args: "x\0y" });
  await client.runCommand("told", { id: "b", name: "fail", tab: page.id });
  await client.runCommand("told", { id: "c", name: "ping", tab: other.id });
  await client.runCommand("told", { id: "d", name: "slow", timeoutMs: 500 });
  await client.runCommand("told", { id: "e", name: "echo", user: "nobody" });
  await client.sendCommand("told", { id: "f", name: "wait", async: true });

  const read = async () => (await allPages("told", page.id, 2)).flatMap(({ commands }) => commands);
  expect(await read()).toMatchObject([
    { id: "f", outcome: "pending" },
    { id: "e", outcome: "stale", reason: "user" },
    { id: "d", outcome: "unknown" },
    { id: "b", outcome: "failed", error: { code: "RangeError", message } },
    { id: "a", outcome: "answered", value: "x\0y", caller: { role: "admin" } },
  ]);
  late.resolve(7);
  await server.api.untilEvent("told", { kind: "command-settled", data: { id: "d", outcome: "answered" } });
  expect((await read())[2]).toMatchObject({ id: "d", outcome: "answered", value: 7 });

  await expect(client.listTabCommands("elsewhere", page.id)).rejects.toMatchObject({ status: 404 });
  await expect(client.listTabCommands("told", page.id, { after: "x" })).rejects.toMatchObject({ status: 400 });
});

test("a result is listed up to listedResultBytes", async () => {
  using page = await FakePage.open(server, "sized", { text: (length) => "x".repeat(length) });
  for (const [id, args] of Object.entries({ fits: listedResultBytes - 100, over: listedResultBytes })) {
    await server.client.runCommand("sized", { id, name: "text", args });
  }
  const [over, fits] = (await server.client.listTabCommands("sized", page.id)).commands;
  expect([over.large, over.value]).toEqual([true, undefined]);
  expect(fits.value).toHaveLength(listedResultBytes - 100);
});

test("large results are left out, and end a page early without losing a command", async () => {
  const big = `${randomBytes(700_000).toString("base64")}`;
  using page = await FakePage.open(server, "large", { dump: () => big, odd: () => "\0".repeat(9000) });
  expect(await server.client.listTabCommands("large", page.id)).toEqual({ commands: [], next: null });
  const ids = [..."abcdefg"];
  for (const id of ids) await server.client.runCommand("large", { id, name: id === "a" ? "odd" : "dump" });

  const found = await allPages("large", page.id, 100);
  expect(found.length).toBe(2);
  expect(JSON.stringify(found).length).toBeLessThan(5000);
  expect(found.flatMap(({ commands }) => commands)).toMatchObject(ids.toReversed().map((id) => ({ id, large: true })));
  expect((await server.client.getCommand("large", "g")).value).toBe(big);
});

test.each([
  ["screenshot", "shot-1", "image/PNG", "screenshot-files-shot-1.png"],
  ['../a "b".exe', "3f2a91c0-0000-4000-8000-000000000000", "text/html;charset=utf-8", "a-b-exe-files-3f2a91c0.txt"],
  ["画面", "x.bat", "application/x-msdownload", "result-files-x-bat.bin"],
])("the file of %s is given a name that is safe to save", async (name, id, type, file) => {
  using page = await FakePage.open(server, "files", { [name]: () => new Blob(["x"], { type }) });
  await server.client.runCommand("files", { id, name, tab: page.id });
  const { headers } = await server.api.request("GET", `/api/rooms/files/commands/${id}/result`);
  expect(headers.get("content-disposition")).toBe(`attachment; filename="${file}"`);
});
