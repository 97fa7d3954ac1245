import { crowdMs, crowdTabs } from "@tabwatch/protocol";

/** Notices a crowd of tabs that is coming back after the server was away. Others' hellos may wait behind it. */
export class Returns {
  crowdUntil = 0;
  #since = -Infinity;
  #count = 0;

  note(now: number) {
    if (now - this.#since > crowdMs) this.#startCount(now);
    if (++this.#count < crowdTabs) return;
    this.crowdUntil = now + crowdMs;
    this.#startCount(now);
  }

  #startCount(now: number) {
    this.#since = now;
    this.#count = 0;
  }
}
