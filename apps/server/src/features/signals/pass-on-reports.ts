// A browser sends a crash report to one endpoint only. An app that has its own gets its reports from here.
import { z } from "zod";
import { ApiError } from "../../base/api-error.ts";
import { Outage } from "../../base/log.ts";

const timeoutMs = 5000;
const maxInFlight = 32;
const crash = z.object({ type: z.literal("crash") });

const tryLater = () => new ApiError(503, "not-ready", "The reports could not be passed on. Try again in a moment.");

export class AppReportEndpoint {
  readonly #outage = new Outage("The endpoint at TABWATCH_CRASH_REPORTS_URL");
  #inFlight = 0;

  constructor(private readonly url: string) {}

  /** It throws unless the endpoint took them, so that the browser sends them again. */
  async passOn(reports: unknown[]) {
    const crashes = reports.filter((report) => crash.safeParse(report).success);
    if (crashes.length === 0) return;
    if (this.#inFlight >= maxInFlight) throw tryLater();
    this.#inFlight++;
    try {
      const { ok, status, body } = await fetch(this.url, {
        method: "POST",
        headers: { "content-type": "application/reports+json" },
        body: JSON.stringify(crashes),
        redirect: "manual",
        signal: AbortSignal.timeout(timeoutMs),
      }).catch(() => {
        // The error may quote the URL, which often holds a key.
        throw new Error("it does not answer");
      });
      await body?.cancel();
      if (!ok) throw new Error(`it answers HTTP ${status}`);
      this.#outage.end();
    } catch (error) {
      this.#outage.fail(error as Error);
      throw tryLater();
    } finally {
      this.#inFlight--;
    }
  }
}
