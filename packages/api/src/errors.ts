/** Every failure of a request. A cancelled request throws its signal's reason instead. */
export abstract class TabwatchError extends Error {
  abstract readonly code: string;
  /** Whether the same request may work later. */
  abstract readonly transient: boolean;
}

/** Tabwatch itself answered, with an error. */
export class ApiError extends TabwatchError {
  override readonly name: string = "ApiError";
  readonly status: number;
  readonly code: string;
  readonly transient: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(status: number, code: string, message: string, retryAfterMs?: number) {
    super(message);
    this.status = status;
    this.code = code;
    this.transient = status >= 500 || status === 429;
    this.retryAfterMs = retryAfterMs;
  }
}

/** Retention has removed events after the cursor that was given. Pass `cursor` as `after` to go on without them. */
export class CursorExpiredError extends ApiError {
  override readonly name = "CursorExpiredError";
  readonly cursor: string;

  constructor(message: string, cursor: string) {
    super(410, "cursor-expired", message);
    this.cursor = cursor;
  }
}

/** No answer of Tabwatch's arrived, so a request that changes something may or may not have done so. */
export class UnreachableError extends TabwatchError {
  override readonly name = "UnreachableError";
  readonly code = "unreachable";
  readonly transient = true;

  constructor(url: URL, why: string, cause?: unknown) {
    super(`cannot reach Tabwatch at ${url.origin}: ${why}`, { cause });
  }
}

/** The outcome could not be learnt, so the command may or may not have run. Sending it again under this `id` is safe. */
export class InterruptedError extends TabwatchError {
  override readonly name = "InterruptedError";
  readonly code = "interrupted";
  readonly transient = false;
  readonly id: string;

  constructor(id: string, cause: TabwatchError) {
    const why = cause.message.replace(/\.$/, "");
    super(`${why}. To learn what became of the command, send it again with the id ${id}`, { cause });
    this.id = id;
  }
}

export const isTransient = (error: unknown): error is TabwatchError =>
  error instanceof TabwatchError && error.transient;

/** Whether the server's answer shows that the request did nothing. */
export const didNothing = (error: unknown) =>
  error instanceof ApiError && (error.status < 500 || error.code === "not-ready");
