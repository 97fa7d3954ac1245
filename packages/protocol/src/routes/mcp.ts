import type { RouteTable } from "./route.ts";

const refusal = {
  summary: "Tell an MCP client that there are no sessions",
  path: "/mcp",
  access: "anyone",
  servedBy: "any-process",
  answer: null,
  statuses: [405],
} as const;

export const mcpRoutes = {
  callMcp: {
    summary: "Speak MCP over Streamable HTTP",
    method: "POST",
    path: "/mcp",
    access: "observer",
    // A standby runs the tools itself, so that it can still give a command's id when the writer dies.
    servedBy: "any-process",
    rawBody: "application/json",
    answer: null,
    statuses: [200, 202],
    media: ["application/json"],
  },
  refuseMcpGET: { ...refusal, method: "GET" },
  refuseMcpDELETE: { ...refusal, method: "DELETE" },
} as const satisfies RouteTable;
