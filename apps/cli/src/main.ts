import { ApiError, UnreachableError } from "@tabwatch/api";
import { Command } from "commander";
import { description, version } from "../../../package.json";
import { addServe } from "./commands/serve.ts";
import { exitCodes, Failure } from "./exit.ts";
import { say } from "./output/streams.ts";

const program = new Command("tabwatch")
  .description(description)
  .version(version)
  .exitOverride(({ exitCode }) => process.exit(exitCode && exitCodes.error));

// Each file in commands/ adds its own, and gets its client from `connect` in client.ts.
addServe(program);

function remedyFor(error: unknown) {
  if (error instanceof UnreachableError) return " (start it with `tabwatch serve`, or set TABWATCH_URL)";
  return error instanceof ApiError && error.status === 401 ? " Set TABWATCH_KEY to a key of this server." : "";
}

// A failed write is reported to whoever made it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  say(`${(error as Error).message}${remedyFor(error)}`);
  process.exit(error instanceof Failure ? error.exitCode : exitCodes.error);
}
