import { log } from "@tabwatch/server/base/log";
import { StartError } from "@tabwatch/server/base/start-error";
import type { Command } from "commander";
import { exitCodes } from "../exit.ts";

/** The runtime's own report of an error would print its message and its properties. */
function fail(error: unknown) {
  if (error instanceof StartError) log.error(error.message);
  else log.bug("the server", error);
  process.exit(exitCodes.failed);
}

export function addServe(program: Command) {
  program
    .command("serve")
    .description("run the server, with its settings taken from environment variables")
    .action(async () => {
      // Loaded on demand, so that other commands start quickly.
      const { serve } = await import("@tabwatch/server/serve");
      process.on("uncaughtException", fail).on("unhandledRejection", fail);
      await serve(process.env).catch(fail);
      process.exit(0);
    });
}
