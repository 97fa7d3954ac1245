import { expect, test } from "bun:test";
import { createClient } from "@tabwatch/api";
import { awkwardRooms } from "../../../../../e2e/support/room-names.ts";
import { ADMIN_KEY, RawTab, useServer } from "../../testing/index.ts";

const server = useServer();
const clientFor = (key = ADMIN_KEY) => createClient({ url: server.url, key });

async function join(room, request = {}) {
  const { token } = await clientFor().createToken(room, request);
  return Object.assign(await RawTab.join(server.url, encodeURIComponent(room), token), { token });
}

test.each(awkwardRooms)("the room %j is joined, read and confined to by its own name", async (room) => {
  const client = clientFor();
  const { id } = await join(room);
  expect(await client.getTab(room, id)).toMatchObject({ room, leader: true });
  expect((await client.listEvents({ room })).events.at(0)).toMatchObject({ room, tab: id });
  const confined = clientFor((await client.createKey({ role: "observer", prefix: room })).key);
  expect((await confined.listRooms()).rooms.map((view) => view.room)).toEqual([room]);
  const { headers } = await server.api.request("GET", `/api/rooms/${encodeURIComponent(room)}`);
  expect(headers.get("cache-control")).toBe("no-store");
});

test("pages of one list each room once", async () => {
  const client = clientFor();
  for (const room of awkwardRooms) await client.setPolicy(room, { failoverMs: 1 });
  const seen = [];
  for (let after = ""; after !== null; ) {
    const page = await client.listRooms({ limit: 1, after });
    seen.push(...page.rooms.map(({ room }) => room));
    after = page.next;
  }
  expect(seen.filter((room) => awkwardRooms.includes(room)).sort()).toEqual(awkwardRooms.toSorted());
});

test.each(["a%2Fb", "a%00", "a%0Ab", "a%C2%85", "...", "%20a", "a%20", "%FF", "50%", "a".repeat(129)])(
  "the path segment %s is no room",
  async (segment) => {
    const response = await server.api.request("GET", `/api/rooms/${segment}/tabs`);
    expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringMatching(/^room: /)]);
  },
);

test.each(["a\0", "a\uD800"])("the prefix %j is refused, and not changed", async (prefix) => {
  await expect(clientFor().createKey({ role: "observer", prefix })).rejects.toMatchObject({ status: 400 });
});

test("an erasure under a prefix beyond the basic plane still refuses the user's old token", async () => {
  const room = "😀😀😀:a";
  const { token } = await clientFor().createToken(room, { user: "erased" });
  await clientFor((await clientFor().createKey({ role: "admin", prefix: "😀😀😀" })).key).eraseUser("erased");
  const tab = await RawTab.open(server.url, encodeURIComponent(room));
  tab.hello(token);
  expect((await tab.untilClosed()).reason).toBe("token revoked");
});

test("a hand-written hello's URL loses its query, its fragment and its password", async () => {
  const token = await server.api.token("urls");
  const { id } = await RawTab.join(server.url, "urls", token, { url: "https://a:b@app.test/doc?key=1#code" });
  expect((await server.api.tab("urls", id)).url).toBe("https://app.test/doc");
});
