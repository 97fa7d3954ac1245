/** Polls until `probe` gives something truthy. `wanted` may be a function, to say at the deadline what was seen. */
export async function until<T>(wanted: string | (() => string), probe: () => T | Promise<T>, timeoutMs = 15_000) {
  const deadline = performance.now() + timeoutMs;
  while (true) {
    const found = await probe();
    if (found) return found as Exclude<NonNullable<T>, false>;
    if (performance.now() > deadline) {
      throw new Error(`Waited ${timeoutMs} ms for ${typeof wanted === "string" ? wanted : wanted()}`);
    }
    await Bun.sleep(25);
  }
}
