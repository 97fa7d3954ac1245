import { maxStreams } from "@tabwatch/protocol";
import { overLimitError } from "../base/api-error.ts";

/** The event streams and exports that one server has open. */
export class Streams {
  readonly #open = new Set<Request>();

  /** Counts a long answer against `maxStreams` until its reader leaves, or the function that this gives is called. */
  count(request: Request) {
    if (this.#open.size >= maxStreams) throw overLimitError("maxStreams", maxStreams);
    const end = () => void this.#open.delete(request);
    // The answer to a HEAD is never read, so it would never end.
    if (!request.signal.aborted && request.method !== "HEAD") this.#open.add(request);
    request.signal.addEventListener("abort", end);
    return end;
  }
}
