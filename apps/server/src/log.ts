const line = (text: string) => `${new Date().toISOString()} ${text.replace(/[\p{Cc}\s]+/gu, " ")}`;

export const log = {
  info: (text: string) => console.log(line(text)),
  warn: (text: string) => console.error(line(text)),
  /** A fault of our own, where the stack is what a report needs. */
  bug: (where: string, error: unknown) => console.error(line(`Internal error in ${where}:`), error),
};

/** Says once that something is failing, and once that it works again. */
export class Outage {
  #failing = false;

  constructor(private readonly subject: string) {}

  fail(error: Error) {
    if (!this.#failing) log.warn(`${this.subject} is away (${error.message}); retrying.`);
    this.#failing = true;
  }

  end() {
    if (this.#failing) log.info(`${this.subject} is back.`);
    this.#failing = false;
  }
}
