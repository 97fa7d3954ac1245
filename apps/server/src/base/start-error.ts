/** A failure to start that the user can fix. It is shown as one line, with no stack trace. */
export class StartError extends Error {
  override name = "StartError";
}
