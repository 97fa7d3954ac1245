import type { Browser } from "./browser/index.ts";
import type { PageOptions, Site } from "./site.ts";
import { until } from "./wait.ts";

/** Opens a page that runs the SDK, and waits until it is connected. Its global `connections` lists each new status. */
export async function openTab(browser: Browser, site: Site, options: PageOptions) {
  const script = `window.connectCalledAt = Date.now();
    window.connections = [];
    tab.on("connection", (status) => connections.push(status));
    ${options.script ?? ""}`;
  const page = await browser.open(site.page({ ...options, script }));
  const id = await until("the SDK to connect", () => page.evaluate<string>(`tab.connection === "connected" && tab.id`));
  return { page, id };
}
