// Turns what a page sent into what the core takes.
import type { HashedIdentity } from "@tabwatch/presence";
import type { Identity } from "@tabwatch/protocol";
import { hashSecret } from "../base/secrets.ts";

export const hashIdentity = (room: string, { tab, load, secret }: Identity): HashedIdentity => ({
  room,
  tab,
  load,
  secretHash: hashSecret(secret),
});

/** The tab id that a duplicate gets. Only this load can derive it, and it gets the same one if its welcome is lost. */
export const spareIdOf = ({ tab, load, secret }: Identity) =>
  hashSecret(`${tab} ${load} ${secret}`).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");

/** Most particular first: Edge also says Chrome, and Chrome also says Safari. A name tells the core the engine. */
const browsers = [
  ["Chrome iOS", /\bCriOS\/(\d{1,4})/],
  ["Edge iOS", /\bEdgiOS\/(\d{1,4})/],
  ["Firefox iOS", /\bFxiOS\/(\d{1,4})/],
  ["Edge Legacy", /\bEdge\/(\d{1,4})/],
  ["Edge", /\bEdgA?\/(\d{1,4})/],
  ["Opera", /\bOPR\/(\d{1,4})/],
  ["Firefox", /\bFirefox\/(\d{1,4})/],
  ["Chrome", /Chrome\/(\d{1,4})/],
  ["Safari", /\bVersion\/(\d{1,4})/],
] as const;

/** The name and major version, which is all that is stored of a user agent. */
export function browserOf(userAgent = "") {
  for (const [name, pattern] of browsers) {
    const version = pattern.exec(userAgent)?.[1];
    if (version) return `${name} ${version}`;
  }
  return null;
}
