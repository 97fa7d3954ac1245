import type { Denial } from "@tabwatch/presence";
import type { ContentfulStatusCode } from "hono/utils/http-status";

/** A failure that the caller is told as `{error: {code, message}}`. */
export class ApiError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Nothing was done, so the request can be sent again. */
export const notWriter = () =>
  new ApiError(503, "not-ready", "This process is not the ready writer. Try again in a moment.");

const denialStatus = { "not-found": 404, conflict: 409, "over-limit": 429 } as const;

export function throwIfDenied(denial: Denial | null) {
  if (denial) throw new ApiError(denialStatus[denial.code], denial.code, denial.message);
}
