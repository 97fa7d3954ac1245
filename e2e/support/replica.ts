import { Api } from "./api.ts";
import { Child } from "./child.ts";
import { freePort } from "./ports.ts";
import { ADMIN_KEY, baseEnv, MAIN, programOf, type Settings } from "./server.ts";

/** One place in a deployment with forwarding on, which one server process after another fills. */
export class Replica {
  readonly port = freePort();
  readonly url = `http://127.0.0.1:${this.port}`;
  readonly api: Api;
  readonly #processes: Child[] = [];

  /** Starts a process, and waits for nothing. */
  constructor(
    readonly databaseUrl: string,
    settings?: Settings,
    main = MAIN,
  ) {
    this.api = new Api(this.url, settings?.TABWATCH_ADMIN_KEY ?? ADMIN_KEY);
    this.start(settings, main);
  }

  get process() {
    return this.#processes.at(-1) as Child;
  }

  /** What all of its processes have printed. */
  get output() {
    return this.#processes.map(({ output }) => output).join("");
  }

  start(settings: Settings = {}, main = MAIN) {
    const env = {
      ...baseEnv(),
      PORT: `${this.port}`,
      DATABASE_URL: this.databaseUrl,
      TABWATCH_ADMIN_KEY: ADMIN_KEY,
      TABWATCH_ADVERTISE_URL: this.url,
    };
    this.#processes.push(new Child([...programOf(main), "serve"], { ...env, ...settings }));
  }

  /** Gives the exit code. */
  stop(signal: NodeJS.Signals = "SIGTERM") {
    this.process.signal(signal);
    return this.process.exited;
  }

  /** The word that a health check answers, or null if none comes. */
  health(check = "ready") {
    return fetch(`${this.url}/api/health/${check}`, { signal: AbortSignal.timeout(1000) })
      .then((response) => response.text())
      .catch(() => null);
  }

  async untilHealth(word: string) {
    await this.process.until(`the replica to be ${word}`, async () => (await this.health()) === word);
    return this;
  }

  [Symbol.asyncDispose]() {
    return this.process.kill();
  }
}
