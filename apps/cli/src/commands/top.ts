import type { Command } from "commander";
import { Failure } from "../base/exit.ts";
import { nonEmpty } from "../base/options.ts";

export function addTop(program: Command) {
  program
    .command("top")
    .description("watch and steer tabs, live, in the terminal")
    .argument("[room]", "start in this room", nonEmpty)
    .option("--record <file>", "keep the session in a new file, for `tabwatch replay`", nonEmpty)
    .addHelpText(
      "after",
      "\nExamples:\n  tabwatch top\n  tabwatch top dev --record hang.jsonl\n\nPress ? for the keys.",
    )
    .action(async (room: string | undefined, { record }: { record?: string }) => {
      const { hasTerminal } = await import("../top/terminal.ts");
      if (!hasTerminal())
        throw new Failure("top needs a terminal. In a script, use `tabwatch tabs` or `tabwatch events --follow`.");
      const { runTop } = await import("../top/live.ts");
      await runTop(room, record);
    });

  program
    .command("replay")
    .description("play a recording of `tabwatch top`, with no server")
    .argument("<file>", "a file that `tabwatch top --record` wrote", nonEmpty)
    .addHelpText("after", "\nExamples:\n  tabwatch replay hang.jsonl\n  tabwatch replay hang.jsonl | less")
    .action(async (file: string) => (await import("../top/replay.ts")).replay(file));
}
