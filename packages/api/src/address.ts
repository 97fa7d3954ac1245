export type GivenAddress = {
  /** The server's address, with its path prefix if it has one. The default is `TABWATCH_URL`, then the local server. */
  url?: string | URL;
  /** The default is `TABWATCH_KEY`, then the local server's key for that server alone. A browser uses its cookie. */
  key?: string;
};

export type Address = { url: string; key: string | undefined; local?: boolean };

/** The address in one spelling, with no slash at its end. */
export function parseUrl(address: string | URL, setting: string): string {
  const text = String(address).trim();
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new TypeError(`${setting} must start with http:// or https://`);
  return url.origin + url.pathname.replace(/\/+$/, "");
}
