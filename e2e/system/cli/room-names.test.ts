import { expect, test } from "bun:test";
import { settingsFor, tabwatch } from "../../support/cli.ts";
import { join } from "../../support/data-stage.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();

test("the CLI and an export show a name as text, and the CLI's hints and links lead back to it", async () => {
  const room = "-a b?\u202E名";
  const { id } = await join(suite.server, encodeURIComponent(room));
  const cli = (...args) => tabwatch(settingsFor(suite.server), args);
  const csv = await (await suite.server.api.request("GET", `/api/events.csv?${new URLSearchParams({ room })}`)).text();
  for (const text of [csv, (await cli("rooms")).out, (await cli("tabs")).out]) {
    expect(text).toContain("名");
    expect(text).not.toContain("\u202E");
  }
  expect(decodeURIComponent(new URL((await cli("ui", "--", room)).out).pathname)).toBe(`/rooms/${room}`);
  expect((await cli("close", "--", room, id)).err).toContain("tabwatch restore -- $'-a b?\\u202e名' ");
});
