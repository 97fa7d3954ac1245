import { expect, test } from "bun:test";
import { isIP } from "node:net";
import { allowedAddresses } from "./destination.ts";

const resolvingTo =
  (...addresses: string[]) =>
  async () =>
    addresses.map((address) => ({ address, family: isIP(address) }));
const decide = (host: string, ...addresses: string[]) =>
  allowedAddresses(new URL(`http://${host}/hook`), resolvingTo(...addresses));

test.each([
  "169.254.0.0",
  "169.254.7.9",
  "169.254.255.255:8080",
  "169.254.7.9.",
  "169.254.1801",
  "2851997449",
  "0xA9FE0709",
  "0xa9.0xfe.7.9",
  "0251.0376.07.011",
  "%31%36%39.254.7.9",
  "１６９。２５４。７。９",
  "example.com@169.254.7.9",
  "[fe80::1]",
  "[FEBF:0:0:0:0:0:0:1]",
  "[::ffff:169.254.7.9]",
  "[0:0:0:0:0:FFFF:a9fe:709]",
  "[::169.254.7.9]",
  "[::ffff:0:169.254.7.9]",
  "[64:ff9b::169.254.7.9]",
  "[2002:a9fe:709::1]",
])("%s is refused as link-local", async (host) => {
  await expect(decide(host, "127.0.0.1")).rejects.toThrow("is a link-local address");
});

test.each(["169.254.7.9", "fe80::1", "fe80::1%eth0", "::ffff:169.254.7.9", "not an address"])(
  "a name is refused if %s is among its addresses",
  async (address) => {
    await expect(decide("hooks.test", "10.0.0.1", address)).rejects.toThrow("hooks.test resolves to a link-local");
  },
);

test.each(["127.0.0.1", "10.1.2.3", "192.168.0.1", "169.253.255.255", "169.255.0.0", "::1", "fd00::1", "fec0::1"])(
  "%s is allowed, by itself and by name",
  async (address) => {
    const allowed = [{ address, family: isIP(address) }];
    expect(await decide(isIP(address) === 6 ? `[${address}]` : address)).toEqual(allowed);
    expect(await decide("hooks.test", address)).toEqual(allowed);
  },
);
