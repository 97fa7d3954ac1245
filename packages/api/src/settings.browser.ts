import { type Address, type GivenAddress, parseUrl } from "./address.ts";

/** A page has no settings and no data directory. */
export const findServer = ({ url = location.origin, key }: GivenAddress): Address => ({
  url: parseUrl(url, "url"),
  key,
});
