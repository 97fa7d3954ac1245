// Does what an AI agent would, with the official MCP client.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "editor-example", version: "1" });
await client.connect(new StdioClientTransport({ command: "tabwatch", args: ["mcp"], env: process.env }));
const call = (name, input) => client.callTool({ name, arguments: { room: "editor", ...input } });

async function run(name, args) {
  const id = crypto.randomUUID();
  let result = await call("run_command", { id, name, args });
  while (result.structuredContent?.outcome === "pending") {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    result = await call("get_command", { id });
  }
  if (result.isError) {
    console.error(result.content[0].text);
    process.exit(1);
  }
  return result;
}

await run("append", { text: " And from an agent." });
const { content } = await run("picture");
console.log((await run("read")).structuredContent.value, content[1].mimeType);
await client.close();
