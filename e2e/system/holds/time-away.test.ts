import { expect, test } from "bun:test";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();
const deadlineMs = 3000;
const turnMs = 1500;

test("a grace and a TTL run out between deploys and kills that each come sooner, and never during one", async () => {
  const { server } = suite;
  const { api } = server;
  await api.json("PATCH", "/api/rooms/kiosk", { expect: { tabs: 1, graceMs: deadlineMs } });
  await api.json("PUT", "/api/rooms/kiosk/holders/agent", { ttlMs: deadlineMs });
  const outcomes = async () =>
    (await api.events({ room: "kiosk" })).flatMap(({ kind }) => (/missing|released/.test(kind) ? kind : []));

  await server.stop("SIGKILL");
  await Bun.sleep(deadlineMs);
  await server.restart();
  expect(await outcomes()).toEqual([]);

  for (let turn = 0; turn < 8 && (await outcomes()).length < 2; turn++) {
    await Bun.sleep(turnMs);
    await server.stop(turn % 2 ? "SIGTERM" : "SIGKILL");
    await server.restart();
  }
  expect((await outcomes()).toSorted()).toEqual(["hold-released", "room-missing"]);
});
