import { expect, test } from "bun:test";
import { RawTab } from "../../support/raw-tab.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();

test("a command cancelled while its tab was away is aborted on its return, also by another writer", async () => {
  const { server } = suite;
  const token = await server.api.token("away");
  const handlers = [{ name: "export" }];
  const tab = await RawTab.join(server.url, "away", token);
  tab.send({ t: "handlers", handlers, started: [] });
  await server.api.json("POST", "/api/rooms/away/commands", { name: "export", id: "long", async: true });
  await tab.untilFrame("offer");
  expect(await server.api.tab("away", tab.id)).toMatchObject({ pendingCommands: 1, runningCommands: 0 });
  tab.send({ t: "accept", id: "long" });
  await tab.untilFrame("go");
  expect(await server.api.tab("away", tab.id)).toMatchObject({ runningCommands: 1 });

  await server.restart();
  await server.api.json("DELETE", "/api/rooms/away/commands/long");
  await server.restart();
  const returned = await RawTab.join(server.url, "away", token, tab.identity);
  returned.send({ t: "handlers", handlers, started: ["long"] });
  expect(await returned.untilFrame("abort")).toMatchObject({ id: "long" });
});
