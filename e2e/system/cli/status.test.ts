import { expect, test } from "bun:test";
import { version } from "../../../package.json";
import { inTerminal, settingsFor } from "../../support/cli.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();

test("a terminal is shown each server's whole id and its version", async () => {
  const { servers } = await suite.server.api.json("GET", "/api/servers");
  expect(await inTerminal(settingsFor(suite.server), ["status"], 120)).toContain(`${servers[0].id} version ${version}`);
}, 30_000);
