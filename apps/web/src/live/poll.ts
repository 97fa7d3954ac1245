import { type Picture, retrying } from "@tabwatch/api";

export const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

const stepMs = 1000;

type Options<Snapshot> = {
  load: (signal: AbortSignal) => Promise<Snapshot>;
  everyMs: number;
  /** A change in what it gives brings the next read forward. */
  cue: () => unknown;
  onPicture: (picture: Picture<Snapshot>) => void;
  signal: AbortSignal;
};

/** `watch` with no stream, for sums that are too dear to read again at each event. */
export async function poll<Snapshot>({ load, everyMs, cue, onPicture, signal }: Options<Snapshot>) {
  while (!signal.aborted) {
    const readFor = cue();
    onPicture({ snapshot: await retrying(() => load(signal), { signal, onRetry: (outage) => onPicture({ outage }) }) });
    for (let waitedMs = 0; waitedMs < everyMs && !signal.aborted; waitedMs += stepMs) {
      await pause(stepMs);
      if (cue() !== readFor) break;
    }
  }
}
