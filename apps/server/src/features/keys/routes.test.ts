import { expect, test } from "bun:test";
import { RawTab, useServer } from "../../testing/index.ts";

const server = useServer();

test.each([
  ["an id in upper case", ({ id }) => `/${id.toUpperCase()}`],
  ["a user with a stray space", () => "?user=42%20"],
])("a token is revoked by %s", async (_name, target) => {
  const { api, url } = server;
  const minted = await api.json("POST", "/api/rooms/typed/tokens", { user: 42 });
  const tab = await RawTab.join(url, "typed", minted.token);
  await api.request("DELETE", `/api/rooms/typed/tokens${target(minted)}`);
  expect(await tab.untilClosed()).toEqual({ code: 4501, reason: "token revoked" });
});

test("a key makes none that outlasts it", async () => {
  const { api } = server;
  const maker = await api.json("POST", "/api/keys", { role: "admin", ttlSeconds: 600 });
  const made = await api.as(maker.key).json("POST", "/api/keys", { role: "admin" });
  const { keys } = await api.json("GET", "/api/keys");
  const expiry = ({ id }) => keys.find((key) => key.id === id).expiresAt;
  expect(expiry(made)).toBeString();
  expect(expiry(made)).toBe(expiry(maker));
});

test("the dashboard's cookie changes nothing without its proof", async () => {
  const { api } = server;
  const signedIn = await api.as(null).request("POST", "/api/session", { key: api.key });
  const cookie = signedIn.headers.get("set-cookie").split(";")[0];
  const { proof } = await signedIn.json();
  const mint = (headers) => api.as(null).request("POST", "/api/keys", { role: "admin" }, { cookie, ...headers });
  expect((await mint({})).status).toBe(401);
  expect((await mint({ "x-tabwatch-proof": proof })).status).toBe(200);
});

test("a key is listed without its secret until it is revoked, and only its own prefix's admin revokes it", async () => {
  const [own, other] = [
    await server.clientWith({ role: "admin", prefix: "a" }),
    await server.clientWith({ role: "admin", prefix: "b" }),
  ];
  const { id, key } = await own.createKey({ role: "observer" });
  const listed = async (client) => (await client.listKeys()).keys.find((view) => view.id === id);
  expect([await listed(own), await listed(other)]).toMatchObject([{ role: "observer", prefix: "a" }, undefined]);
  expect(JSON.stringify(await listed(own))).not.toContain(key);

  await expect(other.revokeKey(id)).rejects.toMatchObject({ status: 404 });
  await own.revokeKey(id);
  expect(await listed(own)).toBeUndefined();
  expect((await server.api.as(key).request("GET", "/api/rooms")).status).toBe(401);
});
