import { expect, setDefaultTimeout, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { maxBlobBytes, maxOutgoingBytes, smallBodyBytes } from "@tabwatch/protocol";
import { startPair } from "../../faults/pair.ts";
import { FakePage } from "../../support/fake-page.ts";
import { startCluster } from "../../support/postgres.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { until } from "../../support/wait.ts";
import { Wire } from "../../support/wire.ts";

setDefaultTimeout(60_000);

test("maxOutgoingBytes: readers that never read hold a bounded number of Blobs, on a writer and on a standby", async () => {
  await using cluster = await startCluster();
  await using pair = await startPair(await cluster.createDatabase());
  const content = randomBytes(maxBlobBytes);
  const text = "é".repeat(2 * smallBodyBytes);
  using page = await FakePage.open(pair.writer, "big", { blob: () => new Blob([content]), text: () => text });
  const commands = `/api/rooms/${page.room}/commands`;
  for (const name of ["blob", "text"])
    await pair.writer.api.json("POST", commands, { name, id: name, timeoutMs: 60_000 });
  const path = `${commands}/blob/result`;

  for (const { api, port } of [pair.standby, pair.writer]) {
    using wires = new DisposableStack();
    for (let count = 0; count < maxOutgoingBytes / maxBlobBytes; count++) {
      const wire = wires.use(new Wire(port, `GET ${path}`, { authorization: `Bearer ${ADMIN_KEY}` }));
      wire.socket.once("data", () => wire.socket.pause());
      await wire.until("HTTP/1.1 200");
    }
    const refused = await api.request("GET", path);
    expect([refused.status, (await refused.text()).slice(0, 200)]).toEqual([
      429,
      expect.stringContaining("the limit maxOutgoingBytes"),
    ]);
    expect(await api.json("GET", `${commands}/text/result`)).toBe(text);

    wires.dispose();
    const served = await until("room for it", () => api.request("GET", path).then((answer) => answer.ok && answer));
    expect(content.equals(await served.bytes())).toBe(true);
  }
});
