import { bearerOf, noKey } from "../../auth/authenticate.ts";
import { ApiError } from "../../base/api-error.ts";
import { refuseRoundedNumbers } from "../../http/input.ts";
import { localUrl } from "../../http/listen.ts";
import { route } from "../../http/route.ts";

export const mcpRoutes = [
  route({
    name: "callMcp",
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
    async handle({ c, runtime, incoming }) {
      const key = bearerOf(c);
      if (!key) throw noKey();
      const body = await incoming.text();
      refuseRoundedNumbers(body);
      const request = new Request(c.req.url, { method: "POST", headers: c.req.raw.headers, body });
      // Loaded on demand, so that the server starts quickly.
      const { answerMcp } = await import("@tabwatch/mcp");
      return answerMcp(request, { url: localUrl(c.env.hostname as string, c.env.port), key }, runtime.stopping);
    },
  }),
  ...(["GET", "DELETE"] as const).map((method) =>
    route({
      name: `refuseMcp${method}`,
      summary: "Tell an MCP client that there are no sessions",
      method,
      path: "/mcp",
      access: "anyone",
      servedBy: "any-process",
      answer: null,
      statuses: [405],
      handle({ c }) {
        c.header("allow", "POST");
        throw new ApiError(405, "method-not-allowed", "This is an MCP endpoint with no sessions. It takes only POST.");
      },
    }),
  ),
];
