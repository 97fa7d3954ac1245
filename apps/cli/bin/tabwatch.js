#!/bin/sh
// 2>/dev/null; if bun --version >/dev/null 2>&1; then js="bun --no-env-file --config=/dev/null"; else js=node; fi
// 2>/dev/null; run=$($js "$0" --print-launch-command) || exit; eval "exec $run \"\$@\""

// The lines above are a shell script. It asks the JavaScript below for the command and then becomes that
// command, so the process that was started is the server itself: signals and the exit code need no go-between.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { prepare, root } from "./bootstrap.js";

const bun = prepare({ development: false });
// The current directory's .env, bunfig.toml and tsconfig.json belong to the user's app.
const flags = ["--no-install", "--no-env-file", `--config=${join(root, "bunfig.toml")}`];
const command = [bun, ...flags, join(root, "apps/cli/src/main.ts")];
const args = process.argv.slice(2);

if (args[0] === "--print-launch-command") {
  console.log(command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" "));
} else if (process.execve) {
  process.execve(bun, [...command, ...args], process.env);
} else {
  // Run as `node tabwatch.js` by a Node that is too old to replace its own process.
  const child = spawn(bun, [...command.slice(1), ...args], { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal).kill(process.pid, signal);
  });
}
