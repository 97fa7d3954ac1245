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
