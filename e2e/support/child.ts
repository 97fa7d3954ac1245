import { until } from "./wait.ts";

const running = new Set<Child>();

// A test that times out never reaches its own clean-up.
process.on("exit", () => {
  for (const child of running) child.signalTree("SIGKILL");
});

/** A program in a process group of its own, with its output kept. */
export class Child {
  /** Standard output and standard error so far, as they arrived. */
  output = "";
  /** The exit code, once the process has ended and its output has been read. */
  readonly exited: Promise<number>;
  readonly #process;

  constructor(command: string[], env: Record<string, string | undefined> = process.env) {
    this.#process = Bun.spawn(command, { env, stdin: "ignore", stdout: "pipe", stderr: "pipe", detached: true });
    running.add(this);
    const drained = Promise.all([this.#keep(this.#process.stdout), this.#keep(this.#process.stderr)]);
    this.exited = drained.then(() => this.#process.exited).finally(() => running.delete(this));
  }

  get pid() {
    return this.#process.pid;
  }

  get alive() {
    return running.has(this);
  }

  signal(signal: NodeJS.Signals) {
    this.#process.kill(signal);
  }

  signalTree(signal: NodeJS.Signals) {
    try {
      if (this.alive) process.kill(-this.#process.pid, signal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
    }
  }

  async kill() {
    this.signalTree("SIGKILL");
    await this.exited;
  }

  /** Like `until`, but gives up when the process ends, and shows its output on failure. */
  until<T>(wanted: string, probe: () => T | Promise<T>) {
    const describe = () => `${wanted}. The process printed:\n${this.output}`;
    const probeWhileAlive = () => {
      if (!this.alive) throw new Error(`The process ended before ${describe()}`);
      return probe();
    };
    return until(describe, probeWhileAlive, 30_000);
  }

  async #keep(stream: ReadableStream<Uint8Array<ArrayBuffer>>) {
    for await (const text of stream.pipeThrough(new TextDecoderStream())) this.output += text;
  }
}
