// What a page can cheaply tell of its health.
import type { CensusSample, PageError } from "@tabwatch/protocol";
import { fastBeatMs, maxGauges, maxTextLength } from "@tabwatch/protocol/constants";
import { now } from "../backoff.ts";
import { attempt, listen } from "./guard.ts";
import { randomHex } from "./identity.ts";

type ChromiumMemory = { memory?: { usedJSHeapSize: number; jsHeapSizeLimit: number } };
type CrashReport = { initialize(bytes: number): Promise<void>; set(key: string, value: string): void };

export function takeCensus(gauges: Map<string, () => number>): CensusSample {
  const { memory } = performance as ChromiumMemory;
  const readings = [...gauges].map(([name, read]) => [name, attempt(read)] as const);
  return {
    heapBytes: memory?.usedJSHeapSize,
    heapLimitBytes: memory?.jsHeapSizeLimit,
    domNodes: document.getElementsByTagName("*").length,
    gauges: Object.fromEntries(
      readings.filter(([, value]) => Number.isFinite(value)).slice(0, maxGauges) as [string, number][],
    ),
  };
}

/** A URL may hold brackets and apostrophes, so only those at its very end are taken for the sentence's. */
const wholeUrl = /\b(?:https?|wss?):\/\/[^\s"]*[^\s"'),.]/gi;
const pathQuery = /(\/[^\s"?#]*)[?#][^\s"]+/g;

/** Reports at most a few errors a second, with any URL in them cleaned. */
export function watchErrors(
  signal: AbortSignal,
  cleanUrl: (url: string) => string,
  report: (error: PageError) => void,
) {
  let busyUntil = 0;
  const clean = (text: string) => text.slice(0, maxTextLength).replace(wholeUrl, cleanUrl).replace(pathQuery, "$1");
  function note(message: string, source?: string) {
    if (busyUntil - now() > 5 * fastBeatMs) return;
    busyUntil = Math.max(busyUntil, now()) + fastBeatMs;
    report({ message: clean(message), source });
  }
  listen(signal, "error", ({ message, filename, lineno }: ErrorEvent) => {
    // A resource that fails to load has no message.
    if (message) note(message, filename ? `${cleanUrl(filename)}:${lineno}` : undefined);
  });
  listen(signal, "unhandledrejection", ({ reason }: PromiseRejectionEvent) => note(`Unhandled rejection: ${reason}`));
}

let nonces: string[] = [];

/** A crash report may reach other vendors too, so it carries only this, which names no room, tab or user. */
export function crashNonce(signal: AbortSignal) {
  const { crashReport } = window as { crashReport?: CrashReport };
  if (!crashReport) return;
  const nonce = randomHex();
  const write = () => attempt(() => crashReport.set("tabwatch", nonces.join(" ")));
  nonces.push(nonce);
  signal.addEventListener("abort", () => {
    nonces = nonces.filter((other) => other !== nonce);
    write();
  });
  // It fails if the page or another room has already done it, which is as good.
  attempt(() => crashReport.initialize(1024).then(write, write));
  return nonce;
}
