import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { MAIN } from "./server.ts";

type Address = { url: string; key: string };

export const settingsFor = ({ url, key }: Address) => ({ TABWATCH_URL: url, TABWATCH_KEY: key });

const transports = {
  http: ({ url, key }: Address) =>
    new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${key}` } },
    }),
  stdio: (address: Address) =>
    new StdioClientTransport({ command: process.execPath, args: [MAIN, "mcp"], env: settingsFor(address) }),
};

/** The official MCP client, connected. */
export async function openAgent(transport: keyof typeof transports, address: Address) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transports[transport](address));
  return {
    client,
    /** Gives the result, with its first text as `text` and its fields spread. */
    async call(name: string, input: object = {}) {
      const { content, structuredContent, isError } = await client.callTool({ name, arguments: { ...input } });
      return { ...structuredContent, content, isError, text: content[0].text };
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}
