import { maxStreams } from "@tabwatch/protocol";
import { overLimit } from "../base/api-error.ts";

const open = new Set<Request>();

/** Counts a long answer against `maxStreams` until its reader leaves, or the function that this gives is called. */
export function countStream(request: Request) {
  if (open.size >= maxStreams) throw overLimit("maxStreams", maxStreams);
  const end = () => void open.delete(request);
  // The answer to a HEAD is never read, so it would never end.
  if (!request.signal.aborted && request.method !== "HEAD") open.add(request);
  request.signal.addEventListener("abort", end);
  return end;
}
