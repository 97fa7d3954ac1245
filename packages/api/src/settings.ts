// Which server a client calls, and as whom, under Node and Bun. A browser's bundle gets settings.browser.ts.
import { defaultHost, defaultPort } from "@tabwatch/protocol/constants";
import { type Address, type GivenAddress, parseUrl } from "./address.ts";
import { type Env, readDataDir, readLocalKey, readLocalUrl } from "./data-dir.ts";

const isSameServer = (url: string, local: string) => url.replace("//localhost:", `//${defaultHost}:`) === local;

export function findServer(given: GivenAddress, env: Env = process.env): Address {
  const setting = env.TABWATCH_URL?.trim();
  const url = given.url !== undefined ? parseUrl(given.url, "url") : setting && parseUrl(setting, "TABWATCH_URL");
  const key = given.key ?? (env.TABWATCH_KEY?.trim() || undefined);
  if (url && key !== undefined) return { url, key };

  const dataDir = readDataDir(env);
  const local = readLocalUrl(dataDir);
  // The local key goes only to the very address that its server wrote down.
  if (local && (!url || isSameServer(url, local)))
    return { url: local, key: key ?? readLocalKey(dataDir) ?? undefined, local: true };
  return { url: url || `http://${defaultHost}:${defaultPort}`, key, local: !url };
}
