// Decides where a webhook may connect.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { BadInput } from "@tabwatch/protocol";

export type Resolver = (name: string) => Promise<LookupAddress[]>;

// Clouds hand out a machine's credentials at a link-local address.
const linkLocal = new BlockList();
linkLocal.addSubnet("169.254.0.0", 16, "ipv4");
linkLocal.addSubnet("fe80::", 10, "ipv6");
// IPv4 inside IPv6: mapped, compatible, translated, NAT64 and 6to4.
for (const carrier of ["::ffff:", "::", "::ffff:0:", "64:ff9b::"]) linkLocal.addSubnet(`${carrier}a9fe:0`, 112, "ipv6");
linkLocal.addSubnet("2002:a9fe::", 32, "ipv6");

function isRefused({ address }: LookupAddress) {
  const bare = address.replace(/%.*/, "");
  const family = isIP(bare);
  return family === 0 || linkLocal.check(bare, family === 4 ? "ipv4" : "ipv6");
}

/**
 * The only addresses at which to call the URL: asking the resolver again could give others.
 * `URL` has already turned octal, hexadecimal and other spellings into the plain one.
 */
export async function allowedAddresses(url: URL, resolve: Resolver = (name) => lookup(name, { all: true })) {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const family = isIP(host);
  const addresses = family ? [{ address: host, family }] : await resolve(host);
  if (addresses.some(isRefused)) {
    throw new BadInput(`url: ${host} ${family ? "is" : "resolves to"} a link-local address, which is refused`);
  }
  return addresses;
}
