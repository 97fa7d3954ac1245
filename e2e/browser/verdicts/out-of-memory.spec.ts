import { expect, test } from "../../support/fixtures.ts";
import { openTab } from "../../support/sdk-tab.ts";

test.use({ chromiumFlags: ["--js-flags=--max-old-space-size=256"] });

test("a page that fills its heap between two censuses, and hangs, has crashed", async ({
  server,
  site,
  realBrowser,
}) => {
  const { api } = server;
  const script = `const kept = [];
    const grow = () => kept.push(new Array(7e6).fill(1.5));
    setInterval(() => {
      if (kept.length < 4) return grow();
      for (const end = Date.now() + 1000; Date.now() < end; );
      for (;;) grow();
    }, 1000);`;
  await openTab(realBrowser, site, { connect: { url: server.url, token: await api.token("a") }, script });
  const { data } = await api.untilEvent("a", { state: "crashed" });
  expect(data).toMatchObject({ cause: "probable", because: expect.stringContaining("ran out of memory") });
});
