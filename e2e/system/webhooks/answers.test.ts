// What a receiver can ask of its sender, and what an admin can do about a receiver.
import { expect, test } from "bun:test";
import { settingsFor, tabwatch } from "../../support/cli.ts";
import { clientOf } from "../../support/data-stage.ts";
import { useSuite } from "../../support/suite.ts";
import { happen, ok, Receiver } from "../../support/webhook-receiver.ts";

const suite = useSuite();
const cli = (...args) => tabwatch(settingsFor(suite.server), ["webhooks", ...args]);
const answering = (status, headers?) => () => new Response(null, { status, headers });

test("410 and Retry-After hold deliveries back, also from the next writer, until a resume", async () => {
  const { server } = suite;
  const subscribe = (answer) => Receiver.subscribe(server.api, { prefix: "held" }, answer);
  const inAnHour = new Date(Date.now() + 3_600_000).toUTCString();
  using gone = await subscribe(answering(410));
  using busy = await subscribe(answering(429, { "retry-after": "3600" }));
  using away = await subscribe(answering(503, { "retry-after": inAnHour }));
  using witness = await subscribe(answering(503, { "retry-after": "soon" }));
  const held = [gone, busy, away];
  await happen(server.api, "held", 2);
  await witness.untilListed(({ failures }) => failures >= 3);
  expect(held.map(({ deliveries }) => deliveries.length)).toEqual([1, 1, 1]);
  await server.restart();
  const { failures } = await witness.untilListed(() => true);
  await witness.untilListed((view) => view.failures > failures);
  expect(held.map(({ deliveries }) => deliveries.length)).toEqual([1, 1, 1]);

  const views = await Promise.all(held.map((receiver) => receiver.untilListed(() => true)));
  expect(views.map(({ paused, backlog }) => `${paused} ${backlog}`)).toEqual(["true 2", "false 2", "false 2"]);
  for (const { retryAt } of views.slice(1)) expect(Date.parse(retryAt)).toBeGreaterThanOrEqual(Date.parse(inAnHour));
  expect((await cli()).out).toContain("paused: HTTP 410");

  for (const receiver of held) receiver.answer = ok;
  expect(await cli("resume", gone.webhook.id)).toMatchObject({ code: 0 });
  for (const { webhook } of [busy, away]) await clientOf(server).resumeWebhook(webhook.id);
  for (const receiver of held) expect(await receiver.untilEvents(2)).toHaveLength(2);
});

test("a skip passes over the one event that it names, however often it is sent", async () => {
  const { server } = suite;
  const client = clientOf(server);
  using receiver = new Receiver(server.api, () =>
    receiver.deliveries.at(-1).body.includes("picky:bad") ? answering(400)() : ok(),
  );
  await receiver.register({ url: receiver.url, prefix: "picky" });
  const { id } = receiver.webhook;
  for (const room of ["picky:bad", "unwanted", "picky:1", "picky:bad", "picky:2"]) await happen(server.api, room);
  const [first, second] = await server.api.events({ room: "picky:bad" });
  expect(await receiver.untilListed(({ failures }) => failures > 0)).toMatchObject({ nextSeq: first.seq });

  await expect(client.skipWebhookEvent(id, second.seq)).rejects.toMatchObject({ status: 409 });
  await client.skipWebhookEvent(id, first.seq);
  await receiver.untilListed(({ failures, nextSeq }) => failures > 0 && nextSeq === second.seq);
  await expect(client.skipWebhookEvent(id, first.seq)).rejects.toMatchObject({ status: 409 });

  expect(await cli("skip", id)).toMatchObject({ code: 0, err: expect.stringContaining(`${second.seq}`) });
  expect((await receiver.untilEvents(2)).map(({ room }) => room)).toEqual(["picky:1", "picky:2"]);
  await receiver.untilListed(({ backlog }) => backlog === 0);
  expect(await cli("skip", id)).toMatchObject({ code: 2, err: expect.stringContaining("is not failing") });
});

test("a URL's path and query are shown nowhere, whatever goes wrong", async () => {
  const { api, process } = suite.server;
  using garbled = Bun.listen({
    hostname: "127.0.0.1",
    port: 0,
    socket: { data: (socket) => void socket.end("?\r\n") },
  });
  using closed = new Receiver(api);
  closed.stop();
  for (const origin of [`http://127.0.0.1:${garbled.port}`, `https://127.0.0.1:${garbled.port}`, closed.url]) {
    await closed.register({ url: `${origin}/services/hunter2?token=hunter2#hunter2`, prefix: "hidden" });
    await happen(api, "hidden");
    expect((await closed.untilListed(({ lastError }) => lastError)).url).toBe(`${new URL(origin).origin}/***`);
  }
  const metrics = await (await api.request("GET", "/metrics")).text();
  expect((await cli()).out + (await cli("--json")).out + metrics + process.output).not.toContain("hunter2");
});
