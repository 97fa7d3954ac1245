import { enter, expect, joinRaw, test, trackStreams, untilRead } from "./stage.ts";

// Both 20 and 500 changes end in the same room.
const rooms = ["a", "b", "c"];
/** For compiled code and the browser's own records. It is 1.2 kB a change, far less than a screen weighs. */
const heapSlackBytes = 600_000;

/** In the page: moves from room to room. Every fourth is drawn in full, and the rest are left while they load. */
async function roam({ rooms, changes }) {
  for (let change = 1; change <= changes; change++) {
    const room = rooms[change % rooms.length];
    history.replaceState(null, "", `/rooms/${room}`);
    dispatchEvent(new PopStateEvent("popstate"));
    const drawn = () =>
      document.querySelector("h1")?.textContent === room &&
      document.querySelector(".lane") &&
      document.querySelector("[data-tab]");
    do await new Promise(requestAnimationFrame);
    while (change % 4 === 0 && !drawn());
  }
}

test("500 changes of room leave the heap, listeners and streams where they began", async ({ server, page }) => {
  for (const room of rooms) await joinRaw(server, room);
  await page.setViewportSize({ width: 400, height: 300 });
  const streams = trackStreams(page);
  await enter(page, server.api, "/rooms");
  const devtools = await page.context().newCDPSession(page);
  async function measure() {
    await devtools.send("HeapProfiler.collectGarbage");
    const { nodes, jsEventListeners: listeners } = await devtools.send("Memory.getDOMCounters");
    return { nodes, listeners, streams: streams.size, heap: (await devtools.send("Runtime.getHeapUsage")).usedSize };
  }

  await page.evaluate(roam, { rooms, changes: 20 });
  await untilRead(page);
  const began = await measure();
  await page.evaluate(roam, { rooms, changes: 500 });
  await expect(async () => {
    const now = await measure();
    expect(now.streams).toBe(1);
    expect(now.listeners).toBeLessThanOrEqual(began.listeners);
    expect(now.nodes).toBeLessThanOrEqual(began.nodes);
    expect(now.heap).toBeLessThan(began.heap + heapSlackBytes);
  }).toPass({ timeout: 15_000 });
});
