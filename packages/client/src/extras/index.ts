// What most pages never use: running commands, being ended, and reloading for a new build. Also /tabwatch-extras.js.
// There it has its own copy of whatever it imports, so state that it shares with the page comes from the `Host`.
import { createCommands } from "./commands.ts";
import type { Extend } from "./contract.ts";
import { createEnding } from "./ending.ts";
import { describeHandler, withinListLimit } from "./listing.ts";
import { checkForNewBuild, onChunkFailure } from "./new-build.ts";

export const extend: Extend = (host) => {
  const commands = createCommands(host);
  const ending = createEnding(host, () =>
    host.isUnsaved() ? "unsaved" : commands.anyRunning() ? "command" : undefined,
  );
  let watchingChunks = false;

  async function checkBuild() {
    const outcome = await checkForNewBuild(host.isUnsaved);
    if (outcome === "waiting") host.fire("new-build");
    return outcome;
  }

  return {
    receive(frame) {
      commands.receive(frame);
      ending.receive(frame);
    },
    started: commands.started,
    endLoad: commands.endLoad,
    describeHandler,
    withinListLimit,
    reloadOnNewBuild() {
      if (!watchingChunks) onChunkFailure(host.signal, checkBuild);
      watchingChunks = true;
      return checkBuild();
    },
  };
};
