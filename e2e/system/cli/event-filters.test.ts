import { expect, test } from "bun:test";
import { settingsFor, tabwatch } from "../../support/cli.ts";
import { FakePage } from "../../support/fake-page.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();
const events = (...args) => tabwatch({ ...settingsFor(suite.server), TZ: "Asia/Tokyo" }, ["events", ...args]);
const count = async (...args) => JSON.parse((await events("--json", "--kind", "app-event", ...args)).out).events.length;

test("events are filtered by an age, a local time, a user, a build and a short id", async () => {
  using page = await FakePage.open(suite.server, "timed", {}, { build: "v1" }, "Ada");
  for (let n = 1; n <= 25; n++) page.emit(`e${n}`);
  await suite.server.api.untilEvent("timed", { data: { name: "e25" } });
  // Eight hours ahead of UTC, which was an hour ago in Tokyo.
  const hourAgo = new Date(Date.now() + 8 * 3_600_000).toISOString().slice(0, 16);

  expect(await count("--since", "2h", "--user", "ada", "--build", "v1", "--tab", page.id.slice(0, 8))).toBe(25);
  expect(await count("--since", hourAgo)).toBe(25);
  expect(await count("--until", "2h")).toBe(0);
  expect((await events("--since", "1h", "--until", "2h")).err).toContain("must be later than since");
});
