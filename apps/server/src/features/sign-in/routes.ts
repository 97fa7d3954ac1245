// The dashboard's sign-in.
import { type SessionView, sessionView, ticketView } from "@tabwatch/protocol";
import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { z } from "zod";
import { cookieName, isSameOrigin, proofOf } from "../../auth/authenticate.ts";
import { type Keys, type Principal, passSeconds } from "../../auth/keys.ts";
import { ApiError } from "../../base/api-error.ts";
import { route } from "../../http/route.ts";
import type { Runtime } from "../../runtime.ts";

function view({ role, prefix }: Principal, { publicUrl, dashboardUrl }: Runtime): SessionView {
  return { role, prefix, publicUrl: publicUrl === dashboardUrl ? undefined : publicUrl };
}

/** With no path, a browser keeps the cookie to the `…/api` that it asked, under any prefix or none. */
const cookieScope = (dashboardUrl: string) => ({ path: undefined, secure: dashboardUrl.startsWith("https:") });

function requireSameOrigin(c: Context, dashboardUrl: string) {
  if (!isSameOrigin(c, dashboardUrl))
    throw new ApiError(403, "forbidden", "Sign in and out from the dashboard's own origin.");
}

async function endSession(c: Context, keys: Keys) {
  const cookie = getCookie(c, cookieName(c));
  if (cookie) await keys.spendPass("cookie", cookie);
}

/** The ticket travels in the fragment, which no proxy logs. */
export async function signInLink(keys: Keys, principal: Principal, dashboardUrl: string) {
  const ticket = await keys.issuePass("ticket", principal);
  return { ticket, url: `${dashboardUrl}/#ticket=${ticket}` };
}

export const sessionRoutes = [
  route({
    name: "createTicket",
    summary: "Make a link that signs in to the dashboard once, as this key",
    method: "POST",
    path: "/api/tickets",
    access: "observer",
    servedBy: "any-process",
    answer: ticketView,
    statuses: [200],
    handle: ({ keys, principal, runtime }) => signInLink(keys, principal, runtime.dashboardUrl),
  }),
  route({
    name: "signIn",
    summary: "Trade a ticket or a key for the dashboard's cookie",
    method: "POST",
    path: "/api/session",
    access: "anyone",
    servedBy: "any-process",
    body: z.union([z.object({ ticket: z.string() }), z.object({ key: z.string() })], "send a ticket or a key"),
    answer: sessionView.extend({ proof: z.string() }),
    statuses: [200],
    async handle({ c, keys, body, runtime }) {
      const { dashboardUrl } = runtime;
      requireSameOrigin(c, dashboardUrl);
      const principal = await ("key" in body ? keys.byKey(body.key) : keys.spendPass("ticket", body.ticket));
      if (!principal) {
        const why =
          "key" in body ? "The key is unknown, expired or revoked." : "This link has been used or has expired.";
        throw new ApiError(401, "unauthorized", why);
      }
      const options = { ...cookieScope(dashboardUrl), httpOnly: true, maxAge: passSeconds.cookie };
      const cookie = await keys.issuePass("cookie", principal);
      await endSession(c, keys);
      setCookie(c, cookieName(c), cookie, { ...options, sameSite: "Strict" });
      return { ...view(principal, runtime), proof: proofOf(cookie, principal) };
    },
  }),
  route({
    name: "getSession",
    summary: "Read the caller's role and prefix",
    method: "GET",
    path: "/api/session",
    access: "observer",
    servedBy: "any-process",
    answer: sessionView,
    statuses: [200],
    handle: ({ principal, runtime }) => view(principal, runtime),
  }),
  route({
    name: "signOut",
    summary: "End the dashboard's sign-in",
    method: "DELETE",
    path: "/api/session",
    // It asks for no proof, which the browser may have lost.
    access: "anyone",
    servedBy: "any-process",
    answer: null,
    statuses: [204],
    async handle({ c, keys, runtime }) {
      requireSameOrigin(c, runtime.dashboardUrl);
      await endSession(c, keys);
      deleteCookie(c, cookieName(c), cookieScope(runtime.dashboardUrl));
    },
  }),
];
