// base/ holds what every layer of the server uses, and imports none of them: this log, `metrics.ts`, `clock.ts`,
// the errors that callers and operators see (`api-error.ts`, `start-error.ts`), and a few small tools.
//
// The log prints readable lines at a terminal, and one JSON object a line anywhere else.

/** Never a secret, nor anything that a caller or a tab sent. */
type Fields = Record<string, string | number | boolean | null>;
type Fault = { name: string; code?: string; frames: string[]; cause?: Fault };

const maxCauses = 5;

/** Where an error came from. Its message and properties are left out, since they may quote any input. */
function faultOf(error: unknown, depth = 0): Fault {
  if (!(error instanceof Error)) return { name: typeof error, frames: [] };
  const { code, sqlState } = error as { code?: unknown; sqlState?: unknown };
  const lines = (error.stack ?? "").replace(`: ${error.message}`, "").split("\n").slice(1);
  return {
    name: error.constructor.name,
    code: [sqlState, code].find((text): text is string => typeof text === "string" && /^[A-Z\d_]+$/.test(text)),
    frames: lines.flatMap((line) => /^ {4}at (.*:\d+:\d+\)?)$/.exec(line)?.[1] ?? []),
    cause: error.cause === undefined || depth === maxCauses ? undefined : faultOf(error.cause, depth + 1),
  };
}

function readable({ name, code, frames, cause }: Fault): string {
  const own = [code ? `${name} (${code})` : name, ...frames.map((frame) => `    at ${frame}`)].join("\n");
  return cause ? `${own}\n  caused by ${readable(cause)}` : own;
}

function write(level: "info" | "warn" | "error", text: string, fields?: Fields, error?: Fault) {
  const time = new Date().toISOString();
  const message = text.replace(/[\p{Cc}\s]+/gu, " ");
  const [stream, print] = level === "info" ? [process.stdout, console.log] : [process.stderr, console.error];
  const line = stream.isTTY
    ? `${time} ${message}${error ? ` ${readable(error)}` : ""}`
    : JSON.stringify({ time, level, message, ...fields, error });
  print(line);
}

export const log = {
  info: (text: string, fields?: Fields) => write("info", text, fields),
  warn: (text: string, fields?: Fields) => write("warn", text, fields),
  error: (text: string, fields?: Fields) => write("error", text, fields),
  /** A fault of our own, where the stack is what a report needs. */
  bug: (where: string, error: unknown, fields?: Fields) =>
    write("error", `Internal error in ${where}.`, fields, faultOf(error)),
};

export type Log = typeof log;

/** An outage that gives more reasons than this has said enough. */
const maxReasons = 5;

/** Says that something is failing, once for each reason, and once that it works again. */
export class Outage {
  readonly #reasons = new Set<string>();

  constructor(
    private readonly subject: string,
    private readonly output: Log = log,
  ) {}

  get failing() {
    return this.#reasons.size > 0;
  }

  fail({ message }: Error) {
    if (this.#reasons.has(message) || this.#reasons.size === maxReasons) return;
    this.#reasons.add(message);
    this.output.warn(`${this.subject} is away (${message}); retrying.`, { reason: message });
  }

  end() {
    if (this.failing) this.output.info(`${this.subject} is back.`);
    this.#reasons.clear();
  }
}
