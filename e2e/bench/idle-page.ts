// The share of an idle page's main thread that the SDK takes.
import { chromium } from "@playwright/test";
import { pingMs } from "@tabwatch/protocol";
import { CHROMIUM_OFFLINE_FLAGS, findChromium } from "../support/browser/programs.ts";
import type { Cluster } from "../support/postgres.ts";
import { startSite } from "../support/site.ts";
import { judge } from "./report.ts";
import { startTabwatch } from "./stage.ts";

const watchMs = 30_000;
/** The least that any page can do to show a worker, as often, that its main thread runs. */
const answerPings = `const worker = new Worker(URL.createObjectURL(new Blob(["setInterval(postMessage, ${pingMs}, 0)"])));
  worker.onmessage = () => worker.postMessage(0);`;

export async function benchIdlePage(cluster: Cluster) {
  await using server = await startTabwatch(cluster);
  await using site = startSite();
  await using browser = await chromium.launch({ executablePath: findChromium(), args: CHROMIUM_OFFLINE_FLAGS });
  const connect = { url: server.url, token: await server.api.token("idle") };
  const addresses = [site.page({ connect }), site.page({ script: answerPings }), site.page()];

  const [withSdk, pingsAlone, empty] = await Promise.all(
    addresses.map(async (address) => {
      const page = await browser.newPage();
      const session = await page.context().newCDPSession(page);
      await session.send("Performance.enable", { timeDomain: "threadTicks" });
      const busyMs = async () =>
        1000 * (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
      await page.goto(address);
      await server.api.untilEvent("idle", { state: "present" });
      await Bun.sleep(5000);
      const before = await busyMs();
      await Bun.sleep(watchMs);
      return (100 * ((await busyMs()) - before)) / watchMs;
    }),
  );
  const floors = `${pingsAlone.toFixed(3)}% for pings alone, ${empty.toFixed(3)}% for an empty page`;
  judge(`Main thread of an idle, visible leader (${floors})`, withSdk, "at most", 0.1, "%");
}
