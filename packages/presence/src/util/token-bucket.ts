/** Holds up to `burst` tokens, and gains one every `refillMs`. It starts full. */
export class TokenBucket {
  /** When it had no tokens, had it only filled since. While it is in debt, this is in the future. */
  #emptyAt = -Infinity;

  constructor(
    readonly burst: number,
    readonly refillMs: number,
  ) {}

  /** Negative while it is in debt. */
  tokens(now: number) {
    return Math.min((now - this.#emptyAt) / this.refillMs, this.burst);
  }

  get inDebtUntil() {
    return this.#emptyAt;
  }

  /** Takes the tokens if it has them, and says whether it had. */
  take(count: number, now: number) {
    if (this.tokens(now) < count) return false;
    this.borrow(count, now);
    return true;
  }

  /** Takes the tokens even if it lacks them. A debt beyond `maxDebt` tokens is forgiven. */
  borrow(count: number, now: number, maxDebt = Infinity) {
    const { burst, refillMs } = this;
    const emptyAt = Math.max(this.#emptyAt, now - burst * refillMs) + count * refillMs;
    this.#emptyAt = Math.min(emptyAt, now + maxDebt * refillMs);
  }

  refund(count: number) {
    this.#emptyAt -= count * this.refillMs;
  }

  /** Empties it, and lets it start to fill only at `at`. */
  emptyUntil(at: number) {
    this.#emptyAt = Math.max(this.#emptyAt, at);
  }
}
