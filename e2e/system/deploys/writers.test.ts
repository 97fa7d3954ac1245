// Several writers behind deploy/haproxy.cfg. The tests share their processes, and each starts where the last ended.
import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { drainMs, leaveMs } from "@tabwatch/protocol";
import { LinkedTab } from "../../faults/linked-tab.ts";
import { Api } from "../../support/api.ts";
import { tabwatch } from "../../support/cli.ts";
import { type Haproxy, startHaproxy } from "../../support/haproxy.ts";
import { startCluster } from "../../support/postgres.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { Replica } from "../../support/replica.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { until } from "../../support/wait.ts";
import { countSockets, untilWriters } from "../../support/writers.ts";
import { ROOT, troublesDuring } from "./platform.ts";

const cleanUp = new AsyncDisposableStack();
const three = { TABWATCH_WRITERS: "3" };
const rooms = Array.from({ length: 30 }, (_, index) => encodeURIComponent(`Büro ${index}+1:画面%`));
let cluster: Awaited<ReturnType<typeof startCluster>>;
let single: Replica;
let others: Replica[];
let haproxy: Haproxy;
let api: Api;

const untilUsed = (replica: Replica) =>
  until(
    "HAProxy to use the replica",
    async () => (await replica.health("serving")) === "serving" && haproxy.uses(replica.port),
  );

setDefaultTimeout(90_000);
beforeAll(async () => {
  cluster = cleanUp.use(await startCluster());
  const databaseUrl = await cluster.createDatabase();
  single = await cleanUp.use(new Replica(databaseUrl)).untilHealth("ready");
  others = Array.from({ length: 3 }, () => cleanUp.use(new Replica(databaseUrl, three)));
  for (const replica of others) await replica.untilHealth("standby");
  haproxy = cleanUp.use(await startHaproxy([single, ...others].map(({ port }) => port)));
  api = new Api(haproxy.url, ADMIN_KEY);
}, 90_000);
afterAll(() => cleanUp.disposeAsync());

test("no tab notices a move from one writer to three and back", async () => {
  async function move() {
    await untilWriters(api, 1);
    expect(await single.stop()).toBe(0);
    await untilWriters(api, 3);
    await until("the tabs to return", async () => (await countSockets(others)).served === 9);
    single.start();
    await untilUsed(single);
    await untilWriters(api, 1);
  }
  expect(await troublesDuring(haproxy.url, move, ["a", "b", "c"])).toEqual([]);
});

test("a socket whose owner the balancer cannot reach is relayed", async () => {
  await single.stop();
  single.start(three);
  await untilWriters(api, 3);
  for (const known of [others.slice(0, 1), others.slice(0, 2)]) {
    await using partial = await startHaproxy(known.map(({ port }) => port));
    const tabs = await Promise.all(rooms.map(async (room) => RawTab.join(partial.url, room, await api.token(room))));
    expect((await countSockets(others)).forwarded).toBeGreaterThan(0);
    for (const tab of tabs) tab.send({ t: "goodbye", cause: "ended" });
  }
});

test("sockets go straight to their owner, also after a kill and after a move", async () => {
  await untilUsed(single);
  using opened = new DisposableStack();
  for (const room of rooms) opened.use(new LinkedTab(haproxy.url, room, await api.token(room)));
  async function expectDirect(running: Replica[], writers: number) {
    await untilWriters(api, writers);
    await until("every socket", async () => (await countSockets(running)).served === rooms.length);
    expect((await countSockets(running)).forwarded).toBeLessThanOrEqual(rooms.length / 10);
  }
  await expectDirect([single, ...others], 3);

  // A forwarded request is counted twice.
  const countReads = async () => {
    const scrapes = await Promise.all(others.map(async ({ api }) => (await api.request("GET", "/metrics")).text()));
    const counts = scrapes.join("").matchAll(/route="\/api\/rooms\/:room\/tabs",status="200"} (\d+)/g);
    return counts.reduce((sum, [, count]) => sum + Number(count), 0);
  };
  const before = await countReads();
  for (const room of rooms) await api.tabs(room);
  expect((await countReads()) - before).toBe(rooms.length);
  const elsewhere = await (await single.api.request("GET", "/metrics")).text();
  expect(elsewhere).not.toContain("/api/rooms/:room/tabs");

  await others[0].stop("SIGKILL");
  await expectDirect([single, others[1], others[2]], 3);
  await others[1].stop();
  await expectDirect([single, others[2]], 2);
});

test("while a shard has no owner, the status lists the servers, says so and fails", async () => {
  await cluster.psql(
    single.databaseUrl,
    `create function refuse() returns trigger language plpgsql as 'begin return null; end';
    create trigger refuse before update on tabwatch.leases for each row when (new.fence > old.fence) execute function refuse()`,
  );
  const { servers } = await api.json("GET", "/api/servers");
  const isCoordinator = ({ process }: Replica) =>
    servers.some(({ id, coordinator }) => coordinator && id.includes(`:${process.pid}:`));
  const [stays, dies] = isCoordinator(single) ? [single, others[2]] : [others[2], single];
  await dies.stop("SIGKILL");
  const { out, err, code } = await tabwatch({ TABWATCH_URL: stays.url, TABWATCH_KEY: ADMIN_KEY }, ["status"]);
  expect(out).toMatch(/^writer\t.*, 12 shards, \d+ tabs, coordinator$/m);
  expect(out).not.toContain("standby");
  expect(out).toContain("problem\t12 of 24 shards have no owner");
  expect(err).toContain("no owner");
  expect(code).not.toBe(0);
});

test("HAProxy sends nothing but a socket twice, and nothing to the replicas' own route", async () => {
  const seen: string[] = [];
  const refuse = ({ method, url }: Request) => {
    if (url.endsWith("/health/serving")) return new Response();
    seen.push(method);
    return new Response(null, { status: 425 });
  };
  using first = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: refuse });
  using second = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: refuse });
  await using proxy = await startHaproxy([first.port, second.port]);
  seen.length = 0;
  const methods = ["GET", "POST", "PUT", "DELETE"];
  for (const method of methods) await fetch(`${proxy.url}/api/rooms/a/commands`, { method });
  await fetch(`${proxy.url}/api/rooms/a/socket`, { method: "POST" });
  expect((await fetch(`${proxy.url}/api/cluster/operations`, { method: "POST" })).status).toBe(404);
  expect(seen).toEqual([...methods, "POST"]);
});

test("the shipped files give a writer the time to move its shards and drain", async () => {
  const read = async (name: string) => Bun.YAML.parse(await Bun.file(`${ROOT}/deploy/${name}`).text());
  const { proxy: _, ...replicas } = (await read("compose.writers.yaml")).services;
  const [{ spec }] = await read("kubernetes-writers.yaml");
  const seconds = Object.values(replicas).map((replica) => Number.parseInt(replica.stop_grace_period, 10));
  expect(1000 * Math.min(...seconds, spec.template.spec.terminationGracePeriodSeconds)).toBeGreaterThan(
    leaveMs + drainMs,
  );
});
