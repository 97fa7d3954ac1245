import { proofHeader } from "@tabwatch/protocol";
import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { ApiError } from "../base/api-error.ts";
import { hashSecret } from "../base/secrets.ts";
import type { Keys, Principal } from "./keys.ts";

/** Cookies ignore ports, so two servers on one host need two names. */
export const cookieName = (c: Context) => `tabwatch${new URL(c.req.url).port}`;

/**
 * Servers on the host's other ports receive the cookie too. So a request also needs this, which the
 * dashboard keeps in its origin's storage, and which cannot be worked out from the cookie.
 */
export const proofOf = (cookie: string, { keyHash }: Principal) => hashSecret(`${cookie} ${keyHash}`);

/** SameSite is not enough: another port or subdomain is the same site. */
export function isSameOrigin(c: Context, dashboardUrl: string) {
  const site = c.req.header("sec-fetch-site");
  const origin = c.req.header("origin");
  if (site !== undefined && site !== "same-origin" && site !== "none") return false;
  if (origin === undefined || site === "same-origin") return true;
  return origin === new URL(dashboardUrl).origin || URL.parse(origin)?.host === c.req.header("host");
}

const unauthorized = (message: string) => new ApiError(401, "unauthorized", message);

export const bearerOf = (c: Context) => c.req.header("authorization")?.match(/^\s*bearer\s+(.+)$/i)?.[1];
export const noKey = () => unauthorized("Send a key as: Authorization: Bearer <key>");

export type KeyFinder = Pick<Keys, "byKey" | "byCookie">;

export async function authenticate(c: Context, keys: KeyFinder, dashboardUrl: string) {
  const key = bearerOf(c);
  if (key !== undefined) {
    const principal = await keys.byKey(key);
    if (!principal) throw unauthorized("The key is unknown, expired or revoked.");
    return principal;
  }
  const cookie = getCookie(c, cookieName(c));
  if (cookie === undefined) throw noKey();
  if (!isSameOrigin(c, dashboardUrl)) throw unauthorized("The dashboard's cookie works only from its own origin.");
  const principal = await keys.byCookie(cookie);
  if (!principal) throw unauthorized("The sign-in has ended.");
  const proof = c.req.header(proofHeader);
  // The cookie alone may ask whether its sign-in lasts.
  const onlyChecksSignIn = proof === undefined && c.req.path === "/api/session";
  if (!onlyChecksSignIn && proof !== proofOf(cookie, principal)) {
    throw unauthorized("The cookie needs the proof of its sign-in. Sign in again, or send a key.");
  }
  return principal;
}
