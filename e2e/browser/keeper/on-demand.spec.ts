import { until } from "../../support/wait.ts";
import { expect, HEADLESS, test } from "./stage.ts";

test("commands that wait open one tab, which a late hold keeps and which is then reaped", async ({
  server,
  keepers,
}) => {
  const { api } = server;
  await api.json("PATCH", "/api/rooms/agent", { releaseMs: 60_000 });
  await api.json("PUT", "/api/rooms/agent/holders/inspector", { viewing: true, ttlMs: 1000 });
  const keeper = keepers.start("agent", ["--on-demand", ...HEADLESS]);
  await keeper.says(/Started a browser/);
  const browser = await keepers.inspect("agent");
  const echo = (args: number) => api.json("POST", "/api/rooms/agent/commands", { name: "echo", args, wait: true });
  await api.untilEvent("agent", { kind: "hold-released" });
  expect(await browser.pages()).toEqual([]);

  const answers = await Promise.all([1, 2, 3].map(echo));
  expect(answers.map(({ value }) => value)).toEqual([1, 2, 3]);
  const [{ tab: id }] = answers;
  const targets = await browser.pages();
  expect(targets).toHaveLength(1);

  await test.step("a hold keeps it past the time at which it would be reaped", async () => {
    await until("it to be due", async () => (await api.tab("agent", id)).closesAt);
    const { lease } = await api.json("PUT", "/api/rooms/agent/holders/late", {});
    await api.json("PATCH", "/api/rooms/agent", { releaseMs: 500 });
    const dueAt = Date.now() + 500;
    await until("a later beat", async () => Date.parse((await api.tab("agent", id)).lastBeatAt) > dueAt + 500);
    expect(await browser.pages()).toEqual(targets);
    await api.request("DELETE", `/api/rooms/agent/holders/late?lease=${lease}`);
  });

  await api.untilTab("agent", id, { state: "ended", cause: "reaped" });
  await keeper.says(/the server ended it \(reaped\)/);
  expect(await browser.pages()).toEqual([]);
  expect(await browser.blankPages()).toBe(1);
  expect(keeper.count(/Opened a tab/)).toBe(1);

  await api.json("PUT", "/api/rooms/agent/holders/next", {});
  await keeper.says(/Opened a tab: next holds the room/);
  await keepers.present("agent");
  expect(keeper.output).not.toContain("eyJ");
});
