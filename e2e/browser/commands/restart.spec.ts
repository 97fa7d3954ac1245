import { createClient } from "../../../packages/api/src/index.ts";
import { openAgent, settingsFor } from "../../support/agent.ts";
import { Child } from "../../support/child.ts";
import { MAIN } from "../../support/server.ts";
import { expect, test } from "./stage.ts";

const room = "room";
const script = `on("slow", async (who, { progress }) => {
  for (const end = Date.now() + 40_000; Date.now() < end; await sleep(500)) progress(end - Date.now());
  return "done for " + who;
})`;

test("a command that runs for 40 s across a restart answers every kind of caller", async ({ commands, server }) => {
  const { api } = server;
  const page = await commands.open(room, { script });
  await using overHttp = await openAgent("http", api);
  await using overStdio = await openAgent("stdio", api);
  const agents = Object.entries({ http: overHttp, stdio: overStdio });

  const typed = createClient({ url: api.url, key: api.key }).runCommand(room, { name: "slow", args: "client" });
  const cli = new Child([process.execPath, MAIN, "run", room, "slow", '"cli"'], settingsFor(api));
  const plain = api.request("POST", page.route, { name: "slow", id: "plain", args: "curl" });
  const calls = agents.map(([args, agent]) => agent.call("run_command", { room, name: "slow", args }));
  await page.shows("ran.length", 5);
  await server.restart();

  await test.step("the drain answers pending", async () => {
    expect([(await plain).status, (await (await plain).json()).outcome]).toEqual([202, "pending"]);
    for (const call of calls) {
      expect(await call).toMatchObject({ outcome: "pending", advice: expect.stringContaining("get_command") });
    }
  });

  for (const [index, [transport, agent]] of agents.entries()) {
    let command = await calls[index];
    while (command.outcome === "pending") command = await agent.call("get_command", { room, id: command.id });
    expect(command).toMatchObject({ outcome: "answered", value: `done for ${transport}` });
  }
  expect(await typed).toMatchObject({ outcome: "answered", value: "done for client" });
  expect([await cli.exited, cli.output]).toEqual([0, expect.stringContaining("done for cli")]);
  expect(await page.run("slow", { id: "plain", args: "curl" })).toMatchObject({ value: "done for curl" });
  expect(await page.evaluate("ran.length")).toBe(5);
});
