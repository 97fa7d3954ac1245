import { expect, test } from "bun:test";
import { useServer } from "../../testing/index.ts";

const server = useServer();

test("a request that may have meant less erases nothing", async () => {
  const { api } = server;
  const tab = await server.join("meant", { user: "kim" });
  for (const [path, body, named] of [
    ["/api/rooms/meant?user=lee", undefined, "user"],
    ["/api/rooms/meant", { user: "lee" }, "body"],
    ["/api/users/kim?prefix=other", undefined, "prefix"],
    ["/api/users/kim", { room: "other" }, "body"],
    // A URL resolves this to the room itself.
    ["/api/rooms/meant/holders/..", undefined, "slash"],
  ] as const) {
    const response = await api.request("DELETE", path, body);
    expect([path, response.status, await response.text()]).toEqual([path, 400, expect.stringContaining(named)]);
  }
  expect(tab.closed).toBeNull();
  expect(await api.json("DELETE", "/api/users/kim/", {})).toMatchObject({ tabs: 1 });
});

test.each([".", ".."])("a user whose id is %p can be erased", async (user) => {
  await server.join("dots", { user });
  expect(await server.client.eraseUser(user)).toMatchObject({ tabs: 1 });
});

test("an erased user's tabs and events are gone and their token is refused, and another user's stay", async () => {
  const [ada, bob] = [await server.join("doc", { user: "ada" }), await server.join("doc", { user: "bob" })];
  const operator = await server.clientWith({ role: "operator" });
  await expect(operator.eraseUser("ada")).rejects.toMatchObject({ status: 403 });

  expect(await server.client.eraseUser("ada")).toMatchObject({ tabs: 1, commands: 0 });
  expect(await ada.untilClosed()).toMatchObject({ code: 4501 });
  expect(await server.client.listRoomTabs("doc")).toMatchObject({ tabs: [{ id: bob.id }] });
  expect(await server.api.events({ tab: ada.id })).toEqual([]);
});

test("an erased room has no tabs or events, and a key erases no room outside its prefix", async () => {
  const [inside, outside] = [await server.join("t:1:doc"), await server.join("t:12")];
  const admin = await server.clientWith({ role: "admin", prefix: "t:1" });
  await expect(admin.eraseRoom("t:12")).rejects.toMatchObject({ status: 403 });

  expect(await admin.eraseRoom("t:1:doc")).toMatchObject({ tabs: 1 });
  expect([(await inside.untilClosed()).code, outside.closed]).toEqual([4501, null]);
  expect(await server.api.events({ room: "t:1:doc" })).toEqual([]);
  expect(await server.sql("select room from tabwatch.tabs where room like 't:%'")).toEqual([["t:12"]]);
});
