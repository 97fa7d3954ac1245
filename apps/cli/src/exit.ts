export const exitCodes = {
  ok: 0,
  /** The handler ran and threw. Also a server that could not start. */
  failed: 1,
  /** Bad usage, or a request that the server turned down or never got. It says nothing of a command's outcome. */
  error: 2,
  /** It did not run and never will. */
  notRun: 3,
  /** It may have run. */
  unknown: 4,
  pending: 5,
} as const;

/** Ends the program with one line on standard error. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly exitCode: number = exitCodes.error,
  ) {
    super(message);
  }
}
