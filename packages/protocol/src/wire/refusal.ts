// A refusal names its limit twice: in words for the sender, and as a field for the server's metrics.
import type * as limits from "../base/limits.ts";
import type * as timings from "../base/timings.ts";

export type LimitName = keyof typeof limits | keyof typeof timings;
export type Refusal = { limit: LimitName; message: string };

export const overLimit = (limit: LimitName, value: number): Refusal => ({
  limit,
  message: `over the limit ${limit} (${value})`,
});

/** The options of a zod check that enforces a limit. `max` takes no `params`, so the name is set on the issue. */
export const limitCheck = (limit: LimitName, value: number) => ({
  error(issue: object) {
    Object.assign(issue, { limit });
    return `is ${overLimit(limit, value).message}`;
  },
});
