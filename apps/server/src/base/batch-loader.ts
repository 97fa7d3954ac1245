/**
 * Looks secrets up by their hashes, with one query at a time for all that have come meanwhile. A flood of unknown
 * ones then takes one connection, and keeps no good one out as a rate would.
 */
export function gathered<Row extends { hash: string }>(find: (hashes: string[]) => Promise<Row[]>) {
  let next: { hashes: Set<string>; rows: Promise<Map<string, Row>> } | null = null;
  let running: Promise<unknown> | null = null;

  async function run(hashes: Set<string>) {
    try {
      // A failure is shared, so that nobody waits out two timeouts.
      await running;
    } finally {
      next = null;
    }
    running = find([...hashes]).finally(() => {
      running = null;
    });
    return new Map(((await running) as Row[]).map((row) => [row.hash, row]));
  }

  return async (hash: string) => {
    if (!next) {
      const hashes = new Set<string>();
      next = { hashes, rows: run(hashes) };
    }
    next.hashes.add(hash);
    return (await next.rows).get(hash);
  };
}
