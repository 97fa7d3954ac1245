import { reloadOnNewBuild } from "@tabwatch/client";
import { useEffect, useState } from "preact/hooks";

/** Code that is fetched when it is wanted. If a deploy has taken it away, the page reloads once, into the new build. */
export function useChunk<Chunk extends object>(load: () => Promise<Chunk>) {
  const [chunk, setChunk] = useState<Chunk | "failed">();
  useEffect(() => {
    load().then(setChunk, async () => {
      if ((await reloadOnNewBuild()) !== "reloading") setChunk("failed");
    });
  }, []);
  return chunk;
}
