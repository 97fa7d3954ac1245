import { sleep } from "../base/builtins.ts";
import { listen } from "./listen.ts";

/** The browser tells of a violation in a task of its own, which may come after the fetch has failed. */
const violationMs = 100;

/**
 * The page's own HTML, or what its site did instead. This also refreshes the browser's cached copy. With neither, the
 * page is not allowed to ask, which says nothing against the site.
 */
export async function fetchOwnPage(): Promise<{ html?: string; problem?: string }> {
  if (location.protocol === "file:") return {};
  const asking = new AbortController();
  const [address] = location.href.split("#");
  let forbidden = false;
  listen(asking.signal, "securitypolicyviolation", ({ blockedURI, disposition }: SecurityPolicyViolationEvent) => {
    forbidden ||= disposition === "enforce" && blockedURI.split("#")[0] === address;
  });
  try {
    const response = await fetch(location.href, {
      cache: "reload",
      // One to another origin would fail like an outage. The browser hides a redirect's status.
      redirect: "manual",
      headers: { accept: "text/html" },
      signal: AbortSignal.timeout(5000),
    });
    if (response.ok) return { html: await response.text() };
    return { problem: `answers its URL with ${response.status ? `HTTP ${response.status}` : "a redirect"}` };
  } catch {
    await sleep(violationMs);
    return forbidden ? {} : { problem: "does not answer" };
  } finally {
    asking.abort();
  }
}
