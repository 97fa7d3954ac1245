import { fit, plain, safeJson } from "./text.ts";

const colours = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;
export type Colour = keyof typeof colours;

export const atTerminal = process.stdout.isTTY === true;
export const widthOf = (stream: NodeJS.WriteStream) => stream.columns || 80;
export const isCapable = (stream: NodeJS.WriteStream) => stream.isTTY && process.env.TERM !== "dumb";

export const paint = (text: string, colour: Colour | undefined) =>
  colour && isCapable(process.stdout) && !process.env.NO_COLOR ? `\x1b[${colours[colour]}m${text}\x1b[0m` : text;

let statusShown = false;

export function clearStatus() {
  if (statusShown) process.stderr.write("\r\x1b[K");
  statusShown = false;
}

/** Resolves once it is written. Where the reader has gone, it resolves to false. */
export function write(content: string | Uint8Array) {
  clearStatus();
  return new Promise<boolean>((resolve, reject) =>
    process.stdout.write(content, (error) => {
      if (!error || (error as NodeJS.ErrnoException).code === "EPIPE") resolve(!error);
      else reject(error);
    }),
  );
}

export const printLines = (lines: string[]) => write(lines.map((line) => `${line}\n`).join(""));
export const printJson = (value: unknown) => printLines([safeJson(value, atTerminal ? 2 : undefined)]);

/** A line for the person, on standard error. */
export function say(message: string) {
  clearStatus();
  process.stderr.write(`tabwatch: ${plain(message.replace(/\s*\n\s*/g, " "))}\n`);
}

/** At a terminal, one line that the next replaces. */
export function showStatus(message: string) {
  if (!isCapable(process.stderr)) return say(message);
  process.stderr.write(`\r\x1b[K${fit(plain(message), widthOf(process.stderr) - 1)}`);
  statusShown = true;
}
