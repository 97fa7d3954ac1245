import { pageSnippet } from "@tabwatch/protocol";
import { signInLink } from "./features/sign-in/routes.ts";
import type { Runtime, Services } from "./runtime.ts";

const localPages = ["localhost", "127.0.0.1", "[::1]"].flatMap((host) => [`http://${host}:*`, `https://${host}:*`]);

export const isLoopback = (host: string) => /^(localhost|127(\.\d+){3}|::1)$/.test(host);

/** What a developer needs to get going. It holds secrets, so it is only for the embedded database on loopback. */
export async function localBanner(
  { keys, tokens }: Services,
  { publicUrl, dashboardUrl }: Runtime,
  databaseUrl: string,
) {
  const { url } = await signInLink(keys, keys.admin, dashboardUrl);
  const { token } = await tokens.mint("dev", { can: ["lead", "emit"], origins: localPages, ttlSeconds: null });
  return `
Dashboard (this link signs you in once):
  ${url}

SQL:
  psql ${databaseUrl}

Paste this into any page on localhost, and its tabs appear in room "dev":
  ${pageSnippet(`${publicUrl}/`, token)}
`;
}
