import { StartError } from "@tabwatch/server/start-error";
import { Command } from "commander";
import { description, version } from "../../../package.json";

const program = new Command("tabwatch").description(description).version(version);

program
  .command("serve")
  .description("run the server, with its settings taken from environment variables")
  .action(async () => {
    // Loaded on demand, so that other commands start quickly.
    const { serve } = await import("@tabwatch/server/serve");
    await serve(process.env);
    process.exit(0);
  });

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof StartError)) throw error;
  process.stderr.write(`tabwatch: ${error.message.replace(/\s*\n\s*/g, " ")}\n`);
  process.exit(1);
}
