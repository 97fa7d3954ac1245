import type { Command } from "commander";

export function addServe(program: Command) {
  program
    .command("serve")
    .description("run the server, with its settings taken from environment variables")
    .action(async () => {
      // Loaded on demand, so that other commands start quickly.
      const { runServer } = await import("@tabwatch/server");
      await runServer();
    });
}
