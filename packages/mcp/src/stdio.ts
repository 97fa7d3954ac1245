import { once } from "node:events";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { Client } from "@tabwatch/api";
import { createMcpServer } from "./tools.ts";

/** Resolves when standard input ends. Calls that are under way still answer. */
export async function serveMcpOverStdio(client: Client) {
  await Promise.all([once(process.stdin, "end"), createMcpServer(client).connect(new StdioServerTransport())]);
}
