import { constants } from "node:os";
import type { Client, HoldOptions } from "@tabwatch/api";
import type { Command } from "commander";
import { connect } from "../client.ts";
import { Failure } from "../exit.ts";
import { findTabId } from "../lists.ts";
import { addCommand, durationMs, type JsonOption, list, nonEmpty, wholeNumber } from "../options.ts";
import { printJson, say } from "../output/streams.ts";
import { printFields } from "../output/table.ts";

type Options = JsonOption & { name?: string; tab?: string[]; ttl?: number; viewing?: boolean; release?: number };

const stopSignals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const notFound = 127;

/** Gives its exit code as a shell would. */
async function runToEnd(program: string[]) {
  if (!Bun.which(program[0] ?? "")) throw new Failure(`There is no program ${program[0]}.`, notFound);
  const child = Bun.spawn(program, { stdio: ["inherit", "inherit", "inherit"] });
  // A terminal sends Ctrl+C to the child itself, and a second one means "hurry" to many programs.
  for (const name of stopSignals)
    process.on(name, () => (name === "SIGINT" && process.stdin.isTTY) || child.kill(name));
  await child.exited;
  return child.exitCode ?? 128 + constants.signals[child.signalCode as NodeJS.Signals];
}

async function holdWhile(api: Client, room: string, wanted: HoldOptions, program: string[]) {
  const done = Promise.withResolvers<void>();
  const onLost = (error: unknown) => {
    const message = `The hold is no longer renewed: ${(error as Error).message}`;
    if (program.length > 0) say(message);
    else done.reject(new Failure(message));
  };
  await using hold = await api.hold(room, { ...wanted, patienceMs: 3000, onLost });
  if (program.length > 0) return await runToEnd(program);
  for (const name of stopSignals) process.on(name, () => done.resolve());
  say(`Holding ${room} as ${hold.name}. Ctrl+C releases it.`);
  await done.promise;
  return 0;
}

export function addHold(program: Command) {
  addCommand(
    program,
    "hold <room> [command...]",
    "keep a room's tabs alive: until Ctrl+C, for a time, or during a command",
    [
      "tabwatch hold dev",
      "tabwatch hold dev -- ./agent.sh --fast",
      "tabwatch hold dev --name nightly --ttl 2h",
      "tabwatch hold dev --name nightly --release 7",
    ],
  )
    .option("--tab <id>", "hold only these tabs", (text, earlier?: string[]) => list(nonEmpty(text), earlier))
    .option("--name <name>", "the holder's name; a hold replaces the one of the same name", nonEmpty)
    .option("--ttl <time>", "hold for this long and exit; with a command, how long it outlives a kill -9", durationMs)
    .option("--viewing", "hold as a viewer")
    .option("--release <lease>", "release the hold of --name that has this lease", wholeNumber)
    .action(async (room: string, command: string[], { json, name, tab, ttl, viewing, release }: Options) => {
      const api = connect();
      if (release !== undefined) {
        if (!name || command.length > 0) throw new Failure("--release takes --name, and no command.");
        return api.releaseHolder(room, name, release);
      }
      const tabs = tab && (await Promise.all(tab.map((id) => findTabId(api, room, id))));
      const wanted = { tabs, viewing, ttlMs: ttl };
      if (ttl === undefined || command.length > 0) {
        process.exitCode = await holdWhile(api, room, { ...wanted, name }, command);
        return;
      }
      const holder = name ?? `hold-${crypto.randomUUID()}`;
      const taken = { name: holder, ...(await api.putHolder(room, holder, wanted)) };
      await (json ? printJson(taken) : printFields(Object.entries(taken)));
    });
}
