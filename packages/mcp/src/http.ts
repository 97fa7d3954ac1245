import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { createClient } from "@tabwatch/api";
import { createMcpServer } from "./tools.ts";

/** Each request gets a server of its own and no session, so any replica can answer the next one. */
export async function answerMcp(request: Request, api: { url: string; key: string }, stopping: AbortSignal) {
  const server = createMcpServer(createClient({ ...api, direct: true }), stopping);
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  try {
    return await transport.handleRequest(request);
  } finally {
    await server.close();
  }
}
