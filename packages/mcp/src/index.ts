// Tabwatch's tools for agents. They are a client of the HTTP API, which the server and the command line both offer.
//   tools.ts    the tools and their inputs
//   answers.ts  what an agent is shown, cut to size
//   http.ts     answers one request to the server's /mcp
//   stdio.ts    serves `tabwatch mcp`
export { answerMcp } from "./http.ts";
export { serveMcpOverStdio } from "./stdio.ts";
