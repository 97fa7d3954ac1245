import { expect, test } from "bun:test";
import { openAgent } from "../../../../../e2e/support/agent.ts";
import { FakePage, useServer } from "../../testing/index.ts";

const server = useServer();

test("/mcp needs a key, and takes only POST", async () => {
  const { api } = server;
  expect((await api.as(null).request("POST", "/mcp", {})).status).toBe(401);
  expect((await api.as("wrong").request("POST", "/mcp", {})).status).toBe(401);
  expect((await api.request("GET", "/mcp")).status).toBe(405);
});

test("an MCP client cannot end a session, since there is none", async () => {
  const response = await server.api.request("DELETE", "/mcp");
  expect([response.status, response.headers.get("allow")]).toEqual([405, "POST"]);
});

test("an agent runs a command in a tab, if its key's role allows that", async () => {
  using page = await FakePage.open(server, "doc", { echo: (args) => args });
  const run = async (role) => {
    const { key } = await server.client.createKey({ role });
    await using agent = await openAgent("http", { url: server.url, key });
    return await agent.call("run_command", { room: "doc", name: "echo", args: { n: 7 } });
  };
  expect(await run("observer")).toMatchObject({ isError: true, text: expect.stringContaining("role caller") });
  expect(await run("caller")).toMatchObject({ outcome: "answered", value: { n: 7 } });
  expect(page.runs).toHaveLength(1);
});
