import { expect, test } from "bun:test";
import { dirname } from "node:path";
import { startPair } from "../../faults/pair.ts";
import { Child } from "../../support/child.ts";
import { settingsFor, tabwatch } from "../../support/cli.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { Server } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";
import { ROOT } from "./platform.ts";

const suite = useSuite();
const dockerfile = await Bun.file(`${ROOT}/Dockerfile`).text();

test("a replica with the image's settings takes the lease only if it cannot forward", async () => {
  const url = await suite.cluster.createDatabase();
  const image = { TABWATCH_TAKEOVER: dockerfile.match(/TABWATCH_TAKEOVER=(\w+)/)?.[1] };
  await using pair = await startPair(url, undefined, image);
  await pair.standby.api.json("POST", "/api/rooms/a/commands", { name: "ping", wait: true, timeoutMs: 1500 });
  expect([await pair.writer.health(), await pair.standby.health()]).toEqual(["ready", "standby"]);
  await using alone = await Server.start(url, image);
  expect(await alone.health()).toBe("ready");
});

test("HTTP_PROXY gets no health check, no forwarded socket, and no call to this machine", async () => {
  const proxied = [];
  using proxy = Bun.listen({
    hostname: "127.0.0.1",
    port: 0,
    socket: { data: (socket, data) => void socket.end(`${proxied.push(`${data}`.split("\r")[0])}`) },
  });
  const address = `http://127.0.0.1:${proxy.port}`;
  const env = { PATH: `${dirname(process.execPath)}:${process.env.PATH}`, HTTP_PROXY: address, http_proxy: address };
  await using pair = await startPair(await suite.cluster.createDatabase(), undefined, env);
  const { url, port, api } = pair.standby;
  const { services } = Bun.YAML.parse(await Bun.file(`${ROOT}/deploy/compose.yaml`).text());
  const checks = [
    JSON.parse(dockerfile.match(/^ +CMD (.*)/m)[1]),
    services["replica-1"].healthcheck.test.slice(1).map((word) => word.replace("7420", port)),
  ];
  const codes = await Promise.all(checks.map((check) => new Child(check, { ...env, PORT: `${port}` }).exited));
  const { code } = await tabwatch({ ...settingsFor(pair.standby), ...env }, ["rooms"]);
  await RawTab.join(url, "a", await api.token("a")).catch(() => {});
  expect([proxied, ...codes, code]).toEqual([[], 0, 0, 0]);
});
