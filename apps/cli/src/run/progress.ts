import { ApiError, type CommandView, type RunOptions, type TabwatchError } from "@tabwatch/api";
import { withShortIds } from "@tabwatch/view-model";
import { clearStatus, showStatus } from "../output/streams.ts";
import { safeJson } from "../output/text.ts";

/** A quick command shows nothing, and a busy one fills no log. */
const everyMs = 1000;
const terminalEveryMs = 250;

function textOf({ progress, because }: CommandView) {
  if (progress === undefined) return withShortIds(because);
  return typeof progress === "string" ? progress : safeJson(progress);
}

/** Shows on standard error what a long command is doing, until it is disposed. */
export function showProgress(atFirst = "Waiting for the server.") {
  const startedAt = performance.now();
  let latest = atFirst;
  let trouble: string | null = null;
  let shown = "";
  const timer = setInterval(
    () => {
      const elapsedMs = performance.now() - startedAt;
      const text = trouble ?? latest;
      const line = process.stderr.isTTY ? `${Math.floor(elapsedMs / 1000)}s  ${text}` : text;
      if (line === shown || elapsedMs < everyMs / 2) return;
      showStatus(line);
      shown = line;
    },
    process.stderr.isTTY ? terminalEveryMs : everyMs,
  );
  return {
    onProgress(command: CommandView) {
      latest = textOf(command);
      trouble = null;
    },
    onRetry(error: TabwatchError) {
      const answered = error instanceof ApiError && error.status !== 503;
      trouble = answered ? `${error.message} Trying again.` : "The server is away. Waiting for it.";
    },
    [Symbol.dispose]() {
      clearInterval(timer);
      clearStatus();
    },
  } satisfies RunOptions & Disposable;
}
