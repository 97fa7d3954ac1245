import { expect, test } from "bun:test";
import { proofHeader } from "@tabwatch/protocol";
import { ADMIN_KEY, useServer } from "../../testing/index.ts";

const server = useServer();
const ask = (method, path, headers, body?) => server.api.as(null).request(method, path, body, headers);
const reads = async (headers) => (await ask("GET", "/api/rooms", headers)).status;

async function signIn(headers = {}, key = ADMIN_KEY) {
  const response = await ask("POST", "/api/session", headers, { key });
  return { cookie: response.headers.get("set-cookie")?.split(";")[0], [proofHeader]: (await response.json()).proof };
}

test("the cookie, which a host's other ports receive too, reads no tab without its proof", async () => {
  const session = await signIn();
  expect([await reads(session), await reads({ cookie: session.cookie })]).toEqual([200, 401]);
});

test.each([{}, { [proofHeader]: "" }, { [proofHeader]: "an earlier one" }])(
  "signing out ends the session with %j for a proof",
  async (proof) => {
    const session = await signIn();
    expect((await ask("DELETE", "/api/session", { cookie: session.cookie, ...proof })).status).toBe(204);
    expect(await reads(session)).toBe(401);
  },
);

test("a sign-in ends the session that it replaces, and one that fails ends none", async () => {
  const [first, elsewhere] = [await signIn(), await signIn()];
  await signIn({ cookie: first.cookie }, "not-a-key");
  expect(await reads(first)).toBe(200);
  const second = await signIn({ cookie: first.cookie });
  expect([await reads(first), await reads(second), await reads(elsewhere)]).toEqual([401, 200, 200]);
});

test("a ticket signs in once, with its key's role and prefix", async () => {
  const { ticket, url } = await (await server.clientWith({ role: "caller", prefix: "shop" })).createTicket();
  expect(url).toBe(`${server.url}/#ticket=${ticket}`);
  const response = await ask("POST", "/api/session", {}, { ticket });
  const cookie = response.headers.get("set-cookie").split(";")[0];
  expect(await (await ask("GET", "/api/session", { cookie })).json()).toMatchObject({ role: "caller", prefix: "shop" });

  expect((await ask("POST", "/api/session", {}, { ticket })).status).toBe(401);
  for (const [method, path] of [
    ["GET", "/api/session"],
    ["POST", "/api/tickets"],
  ]) {
    expect((await ask(method, path, {})).status).toBe(401);
  }
});
