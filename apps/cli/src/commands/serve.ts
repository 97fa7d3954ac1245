import { StartError } from "@tabwatch/server/start-error";
import type { Command } from "commander";
import { exitCodes, Failure } from "../exit.ts";

export function addServe(program: Command) {
  program
    .command("serve")
    .description("run the server, with its settings taken from environment variables")
    .action(async () => {
      // Loaded on demand, so that other commands start quickly.
      const { serve } = await import("@tabwatch/server/serve");
      await serve(process.env).catch((error) => {
        throw error instanceof StartError ? new Failure(error.message, exitCodes.failed) : error;
      });
      process.exit(0);
    });
}
