import { expect, test } from "bun:test";
import { webhookFirstRetryMs, webhookLongestRetryMs } from "@tabwatch/protocol";
import { retryMs } from "./courier.ts";
import { Endpoint, newSigningSecret } from "./endpoint.ts";

const loopback = (...lasts: number[]) => lasts.map((last) => ({ address: `127.0.0.${last}`, family: 4 }));

function receiver() {
  const hosts: unknown[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.2",
    port: 0,
    fetch: ({ headers }) => new Response(`${hosts.push(headers.get("host"))}`),
  });
  const webhook = { url: `http://localhost:${server.port}/`, secret: newSigningSecret() };
  return { hosts, webhook, host: `localhost:${server.port}`, [Symbol.dispose]: () => void server.stop(true) };
}

test("each delivery asks once where it may connect, and connects only there", async () => {
  using site = receiver();
  let asked = 0;
  const endpoint = new Endpoint(site.webhook, async () => {
    if (++asked > 2) throw new Error("no such name");
    return loopback(3, 2);
  });
  const send = () => endpoint.send("id", "{}");
  expect([await send(), await send(), await send()]).toEqual([null, null, "no such name"]);
  expect(site.hosts).toEqual([site.host, site.host]);
});

test("a delivery that is stopped during its look-up is never sent", async () => {
  using site = receiver();
  const lookup = Promise.withResolvers<ReturnType<typeof loopback>>();
  const endpoint = new Endpoint(site.webhook, () => lookup.promise);
  const stopped = endpoint.send("id", "{}");
  endpoint.hangUp();
  lookup.resolve(loopback(2));
  expect(await stopped).toBe("the delivery was stopped");
  expect(await endpoint.send("id", "{}")).toBeNull();
  expect(site.hosts).toHaveLength(1);
  endpoint.hangUp();
});

test("the wait doubles up to its cap, and stays there", () => {
  expect([1, 2, 3].map((failures) => retryMs(failures, 0) / webhookFirstRetryMs)).toEqual([1, 2, 4]);
  for (const failures of [20, 5000, 2 ** 31]) expect(retryMs(failures, 0)).toBe(webhookLongestRetryMs);
  expect(retryMs(5000, 1)).toBe(0.75 * webhookLongestRetryMs);
});
