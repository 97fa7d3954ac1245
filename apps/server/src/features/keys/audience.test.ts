import { expect, test } from "bun:test";
import jwt from "jsonwebtoken";
import { RawTab, until, useServer } from "../../testing/index.ts";

const secret = "a-secret-that-two-services-share-0123456789";
const server = useServer({ TABWATCH_TOKEN_SECRET: secret, TABWATCH_PUBLIC_URL: "https://app.test/tabwatch" });
const refused = "4501 invalid token: its aud names another service";

test.each([
  [undefined, "welcome"],
  ["tabwatch", "welcome"],
  [["billing", "Tabwatch"], "welcome"],
  ["https://app.test/tabwatch/", "welcome"],
  ["billing", refused],
  [["billing", "tabwatch-staging"], refused],
  ["https://app.test", refused],
  [[], refused],
])("a token with the aud %j gets: %s", async (aud, outcome) => {
  const tab = await RawTab.open(server.url, "shop");
  tab.hello(jwt.sign({ room: "shop", sub: "ada", aud }, secret));
  const heard = () => tab.frames[0]?.t ?? (tab.closed && `${tab.closed.code} ${tab.closed.reason}`);
  expect(await until("an answer", heard)).toBe(outcome);
});
