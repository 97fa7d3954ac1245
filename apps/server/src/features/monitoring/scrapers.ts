// Metrics matter most while the database is away, which is when no key can be looked up.
import type { Keys, Principal } from "../../auth/keys.ts";
import { hashSecret } from "../../base/secrets.ts";
import { DatabaseError } from "../../db/database.ts";

/** Longer than any useful interval between two scrapes. */
const rememberMs = 5 * 60_000;
/** Well inside a scrape's timeout. */
const lookUpMs = 1000;

const recent = new Map<string, { principal: Principal; at: number }>();

function forgetOld() {
  for (const [hash, { principal, at }] of recent) {
    const expired = principal.expiresAt !== null && principal.expiresAt.getTime() <= Date.now();
    if (expired || performance.now() - at > rememberMs) recent.delete(hash);
  }
}

/** The database's word on the key. If it gives none, a key that has been scraping may go on until it expires. */
async function byKey(keys: Keys, key: string) {
  forgetOld();
  const hash = hashSecret(key.trim());
  const known = recent.get(hash);
  if (known) known.at = performance.now();
  const lookUp = keys.byKey(key).then((principal) => {
    if (principal) recent.set(hash, { principal, at: performance.now() });
    else recent.delete(hash);
    return principal;
  });
  if (!known) return lookUp;
  return Promise.race([lookUp, Bun.sleep(lookUpMs).then(() => known.principal)]).catch((error) => {
    if (error instanceof DatabaseError) return known.principal;
    throw error;
  });
}

export const scraperKeys = (keys: Keys) => ({
  byKey: (key: string) => byKey(keys, key),
  byCookie: (cookie: string) => keys.byCookie(cookie),
});
