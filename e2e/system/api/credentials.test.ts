import { expect, test } from "bun:test";
import { RawTab } from "../../support/raw-tab.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();

test.each([
  ["an id in upper case", ({ id }) => `/${id.toUpperCase()}`],
  ["a user with a stray space", () => "?user=42%20"],
])("a token is revoked by %s", async (_name, target) => {
  const { api, url } = suite.server;
  const minted = await api.json("POST", "/api/rooms/typed/tokens", { user: 42 });
  const tab = await RawTab.join(url, "typed", minted.token);
  await api.request("DELETE", `/api/rooms/typed/tokens${target(minted)}`);
  expect(await tab.untilClosed()).toEqual({ code: 4501, reason: "token revoked" });
});

test("a key makes none that outlasts it", async () => {
  const { api } = suite.server;
  const maker = await api.json("POST", "/api/keys", { role: "admin", ttlSeconds: 600 });
  const made = await api.as(maker.key).json("POST", "/api/keys", { role: "admin" });
  const { keys } = await api.json("GET", "/api/keys");
  const expiry = ({ id }) => keys.find((key) => key.id === id).expiresAt;
  expect(expiry(made)).toBeString();
  expect(expiry(made)).toBe(expiry(maker));
});

test("the dashboard's cookie changes nothing without its proof", async () => {
  const { api } = suite.server;
  const signedIn = await api.as(null).request("POST", "/api/session", { key: api.key });
  const cookie = signedIn.headers.get("set-cookie").split(";")[0];
  const { proof } = await signedIn.json();
  const mint = (headers) => api.as(null).request("POST", "/api/keys", { role: "admin" }, { cookie, ...headers });
  expect((await mint({})).status).toBe(401);
  expect((await mint({ "x-tabwatch-proof": proof })).status).toBe(200);
});
