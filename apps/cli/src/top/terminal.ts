// The whole screen, taken and always given back.
import { emitKeypressEvents, type Interface, type Key } from "node:readline";
import { isCapable } from "../output/streams.ts";
import { plain } from "../output/text.ts";
import { maxCells, type Size } from "./state/messages.ts";
import { clip, colouredTextOf, type Line, textOf } from "./view/line.ts";

// The other screen, no cursor, no wrapping, and pasted text marked as such.
const enterCodes = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const leaveCodes = "\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
const endingSignals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const escapeWaitMs = 50;

const { stdin, stdout } = process;
export const hasTerminal = () => stdin.isTTY && isCapable(stdout);
export const terminalSize = (): Size => ({
  columns: Math.min(stdout.columns || 80, maxCells),
  rows: Math.min(stdout.rows || 24, maxCells),
});

type Listener = { onKey(key: string): void; onPaste?(text: string): void; onResize(): void };

function namesOf({ name = "", sequence = "", ctrl, meta }: Key): string[] {
  if (name === "return") return ["enter"];
  if (ctrl) return [`ctrl+${name}`];
  // Esc and a quick next key arrive as one.
  if (meta && sequence.length === 2) return ["escape", ...namesOf({ name, sequence: sequence.slice(1) })];
  if (/^\P{Cc}$/u.test(sequence)) return [sequence];
  return name ? [name] : [];
}

export class Terminal {
  readonly #ending = Promise.withResolvers<NodeJS.Signals | undefined>();
  /** Resolves to the signal that ended it, if one did, and rejects with whatever was thrown. */
  readonly ended = this.#ending.promise;
  readonly quit = () => this.#ending.resolve(undefined);
  readonly fail = (error: unknown) => this.#ending.reject(error);
  readonly #listener: Listener;
  readonly #cleanUp = new DisposableStack();
  #frame: Line[] = [];
  /** Null while the screen is not ours. */
  #shown: string[] | null = null;
  #pasted: string | null = null;

  constructor(listener: Listener) {
    this.#listener = listener;
    emitKeypressEvents(stdin, { escapeCodeTimeout: escapeWaitMs } as unknown as Interface);
    this.#on(stdin, "keypress", (_text: string, key: Key) => this.#press(key));
    this.#on(stdin, "end", this.quit);
    this.#on(stdin, "error", this.fail);
    this.#on(stdout, "resize", () => this.redraw());
    for (const signal of endingSignals) this.#on(process, signal, () => this.#ending.resolve(signal));
    this.#on(process, "uncaughtException", this.fail);
    this.#on(process, "unhandledRejection", this.fail);
    this.#on(process, "exit", () => this.#leave());
    this.#on(process, "SIGTSTP", this.#suspend);
    this.#on(process, "SIGCONT", () => this.#resume());
    this.#enter();
  }

  /** Writes only the lines that changed, and says whether any did. */
  draw(frame: Line[]) {
    this.#frame = frame;
    const shown = this.#shown;
    if (!shown) return false;
    const { columns, rows } = terminalSize();
    const render = process.env.NO_COLOR ? textOf : colouredTextOf;
    this.#shown = frame.slice(0, rows).map((line) => render(clip(line, columns)));
    const changes = this.#shown
      .map((text, row) => (text === shown[row] ? "" : `\x1b[${row + 1}H\x1b[2K${text}`))
      .join("");
    if (changes) stdout.write(changes);
    return changes !== "";
  }

  [Symbol.dispose]() {
    this.#leave();
    this.#cleanUp.dispose();
    stdin.pause();
  }

  #on(emitter: NodeJS.EventEmitter, event: string, listener: Parameters<NodeJS.EventEmitter["on"]>[1]) {
    emitter.on(event, listener);
    this.#cleanUp.defer(() => emitter.off(event, listener));
  }

  #press(key: Key) {
    if (key.name === "paste-start") this.#pasted = "";
    else if (key.name === "paste-end") {
      this.#listener.onPaste?.(plain(this.#pasted ?? ""));
      this.#pasted = null;
    } else if (key.ctrl && key.name === "c") this.#ending.resolve("SIGINT");
    else if (this.#pasted !== null) this.#pasted += key.sequence;
    else if (key.ctrl && key.name === "z") this.#suspend();
    else if (key.ctrl && key.name === "l") this.redraw();
    else for (const name of namesOf(key)) this.#listener.onKey(name);
  }

  #enter() {
    stdin.setRawMode(true);
    stdout.write(enterCodes);
    this.#shown = [];
  }

  #leave() {
    if (!this.#shown) return;
    this.#shown = null;
    stdout.write(leaveCodes);
    stdin.setRawMode(false);
  }

  redraw() {
    if (!this.#shown) return;
    stdout.write("\x1b[2J");
    this.#shown = [];
    this.#listener.onResize();
    this.draw(this.#frame);
  }

  /** Stops the whole job, as the terminal would have. With no shell to continue it, the system ignores that. */
  readonly #suspend = () => {
    this.#leave();
    process.off("SIGTSTP", this.#suspend);
    process.kill(0, "SIGTSTP");
    process.on("SIGTSTP", this.#suspend);
    this.#resume();
  };

  #resume() {
    // After a SIGSTOP the shell has changed the terminal's mode behind our back.
    stdin.setRawMode(false);
    this.#enter();
    // A stopped job is not told of a resize.
    process.kill(process.pid, "SIGWINCH");
    this.redraw();
  }
}

/** A program that a signal stopped ends by that signal, so that a script stops too. */
export function exitBy(signal: NodeJS.Signals | undefined) {
  if (signal) process.kill(process.pid, signal);
  else process.exit();
}
