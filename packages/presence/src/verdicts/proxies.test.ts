import { describe, expect, test } from "bun:test";
import { Timeline } from "../testing/timeline.ts";

const safari = "Safari 26";
/** As `@fastify/http-proxy` does by default, and with `wsForwardPings: false`. */
const relaying = { answersPings: true, forwardsPings: true, copiesHeaders: false };
const swallowing = { ...relaying, forwardsPings: false };

describe("a bare 1001", () => {
  test.each([
    ["Chrome 156", "crashed/probable"],
    ["Edge 156", "crashed/probable"],
    ["Chrome iOS 156", "vanished/unobserved"],
    ["Firefox 153", "vanished/unobserved"],
    [safari, "vanished/unobserved"],
    [null, "vanished/unobserved"],
  ])("of %s is %s", (browser, verdict) => {
    const time = new Timeline();
    const page = time.open({ browser }).drop();
    time.pass(2000);
    expect(page.verdict).toBe(verdict);
  });

  test.each([
    ["relays pings", relaying, "crashed/probable"],
    ["keeps pings to itself", swallowing, "unreachable"],
  ])("through a proxy that %s", (_, proxy, verdict) => {
    const time = new Timeline();
    const page = time.open({ proxy }).drop();
    time.pass(3500);
    expect(page.verdict).toBe(verdict);
  });

  test("is no crash while a proxy is closing its other sockets", () => {
    const time = new Timeline();
    const [before, other, after] = [time.open(), time.open(), time.open()];
    before.drop();
    other.drop(1006, "Received an incorrectly masked frame");
    after.drop();
    time.pass(20_000);
    expect([before.verdict, after.verdict]).toEqual(["vanished/unobserved", "vanished/unobserved"]);
  });
});

describe("behind a proxy that answers pings", () => {
  const copying = { ...swallowing, copiesHeaders: true };
  const cases = [
    ...[relaying, swallowing, copying].flatMap((proxy) => [
      { proxy, browser: "Chrome 156", workerless: false },
      { proxy, browser: "Firefox 153", workerless: false },
    ]),
    ...[relaying, swallowing, { ...relaying, copiesHeaders: true }].flatMap((proxy) => [
      { proxy, browser: safari, workerless: false },
      { proxy, browser: "Chrome 156", workerless: true },
    ]),
  ];

  test.each(cases)("a lost network is unreachable, and then gone: %j", (options) => {
    const time = new Timeline();
    const pages = ["visible", "hidden"].map((visibility) => time.open({ ...options, status: { visibility } }).cut());
    time.pass(80_000);
    for (const page of pages) {
      expect([page.states.slice(2), page.view.gone]).toEqual([["unreachable"], true]);
      expect(time.stored.loads.get(page.load).hung).toBe(false);
    }
  });

  test("a silent hang is still seen where the browser's pong follows the proxy's, until the network goes", () => {
    const time = new Timeline();
    const page = time.open({ browser: safari, proxy: relaying });
    page.beating = false;
    time.pass(3500);
    expect(page.verdict).toBe("hung/silent");
    page.cut();
    time.pass(5000);
    expect(page.verdict).toBe("unreachable");
  });
});
