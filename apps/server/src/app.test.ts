import { expect, test } from "bun:test";
import { useServer } from "./testing/index.ts";

const server = useServer({}, { dashboard: true });

async function ask(path, method = "GET") {
  const response = await server.api.as(null).request(method, path);
  const [type] = response.headers.get("content-type").split(";");
  return { status: response.status, type, cache: response.headers.get("cache-control"), text: await response.text() };
}

test.each(["live", "ready"])("health says %s in one word, to anyone, never from a cache", async (word) => {
  const answer = { status: 200, type: "text/plain", cache: "no-store" };
  expect(await ask(`/api/health/${word}`)).toEqual({ ...answer, text: word });
  expect(await ask(`/api/health/${word}`, "HEAD")).toEqual({ ...answer, text: "" });
});

test("a missing asset is a plain 404 that nothing caches", async () => {
  for (const path of ["/assets/main-0ldbu1ld.js", "/assets/deep/er.css", "/assets/"]) {
    expect(await ask(path), path).toMatchObject({ status: 404, type: "text/plain", cache: "no-store" });
  }
});

test("any other path is the app, whose hashed files are immutable", async () => {
  const page = await ask("/rooms/some:room");
  expect(page).toMatchObject({ status: 200, type: "text/html" });
  const script = await ask(`/${page.text.match(/assets\/[^"]+\.js/)[0]}`);
  expect(script).toMatchObject({ status: 200, type: "text/javascript", cache: expect.stringContaining("immutable") });
});

test("an unknown API path is a JSON 404", async () => {
  for (const path of ["/api/nothing", "/api/rooms/lobby/nothing"]) {
    const response = await server.api.request("GET", path);
    expect(response.status, path).toBe(404);
    expect(await response.json()).toEqual({ error: { code: expect.any(String), message: expect.any(String) } });
  }
});

test("only the routes that tabs call allow other origins", async () => {
  const origin = "http://localhost:3000";
  const preflight = { origin, "access-control-request-method": "POST" };
  const allowed = async (...request) =>
    (await server.api.request(...request)).headers.get("access-control-allow-origin");

  expect(await allowed("OPTIONS", "/api/rooms/lobby/signals", undefined, preflight)).toBeOneOf(["*", origin]);
  expect(await allowed("OPTIONS", "/api/rooms/lobby/tokens", undefined, preflight)).toBeNull();
  expect(await allowed("GET", "/api/rooms", undefined, { origin })).toBeNull();
});
