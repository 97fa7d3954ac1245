import { expect, test } from "bun:test";
import { proofHeader } from "@tabwatch/protocol";
import { ADMIN_KEY } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();
const ask = (method, path, headers, body?) => suite.server.api.as(null).request(method, path, body, headers);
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
