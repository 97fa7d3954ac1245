import { expect, test } from "bun:test";
import { proofHeader } from "@tabwatch/protocol";
import { Hono } from "hono";
import { authenticate, proofOf } from "./authenticate.ts";

const ada = { id: "ada", keyHash: "hash" };
const keys = {
  byKey: async (key) => (key === "good-key" ? ada : null),
  byCookie: async (cookie) => (cookie === "good-cookie" ? ada : null),
};
const app = new Hono()
  .get("*", async (c) => c.text((await authenticate(c, keys, "https://dashboard.example")).id))
  .onError((error, c) => c.text(error.message, error.status));

const cookie = "tabwatch8080=good-cookie";
const signedIn = { cookie, [proofHeader]: proofOf("good-cookie", ada) };

test.each([
  ["a key", { authorization: "bearer  good-key" }, 200],
  ["an unknown key", { authorization: "Bearer bad-key" }, 401],
  ["an unknown key beside a good sign-in", { ...signedIn, authorization: "Bearer bad-key" }, 401],
  ["nothing", {}, 401],
  ["a cookie and its proof", signedIn, 200],
  ["a sign-in from the dashboard's origin", { ...signedIn, origin: "https://dashboard.example" }, 200],
  ["a sign-in from another origin", { ...signedIn, origin: "https://other.example" }, 401],
  ["a sign-in from another port of the same site", { ...signedIn, "sec-fetch-site": "same-site" }, 401],
  ["the cookie of a server on another port", { ...signedIn, cookie: "tabwatch9090=good-cookie" }, 401],
  ["a cookie alone", { cookie }, 401],
  ["a cookie with a wrong proof", { cookie, [proofHeader]: "wrong" }, 401],
])("a request with %s", async (_name, headers, status) => {
  expect((await app.request("http://localhost:8080/api/rooms", { headers })).status).toBe(status);
});

test("a cookie alone may ask whose sign-in it is", async () => {
  expect(await (await app.request("http://localhost:8080/api/session", { headers: { cookie } })).text()).toBe("ada");
});
