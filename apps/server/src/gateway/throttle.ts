const perTurn = 32;

/**
 * Lets a few through in each turn of the event loop, oldest first. Bun accepts connections only between turns, and the
 * kernel drops all but 512 of those that come during a long one.
 */
export class TurnThrottle {
  readonly #waiting: (() => void)[] = [];

  pass() {
    return new Promise<void>((resolve) => {
      if (this.#waiting.push(resolve) === 1) setImmediate(() => this.#turn());
    });
  }

  #turn() {
    for (const resolve of this.#waiting.splice(0, perTurn)) resolve();
    if (this.#waiting.length > 0) setImmediate(() => this.#turn());
  }
}
