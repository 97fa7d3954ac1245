// One of everything that a user can store, made through the public API.

import { crash, hang, join } from "../support/data-stage.ts";
import { FakePage } from "../support/fake-page.ts";
import type { Server } from "../support/server.ts";
import { Receiver } from "../support/webhook-receiver.ts";

/** Every byte value. */
export const blobBytes = Uint8Array.from({ length: 70_000 }, (_, index) => index % 256);

const forever = { ttlSeconds: null };

export async function fill(server: Server) {
  const { api } = server;
  const post = (path, body) => api.json("POST", `/api${path}`, body);

  // It fails every delivery, so its backlog is stored too.
  using receiver = new Receiver(api, () => new Response(null, { status: 500 }));
  await receiver.register({ url: receiver.url, kinds: ["app-event"], prefix: "doc" });

  const observer = await post("/keys", { role: "observer", prefix: "doc" });
  const revokedKey = await post("/keys", { role: "caller" });
  await api.request("DELETE", `/api/keys/${revokedKey.id}`);
  const revokedToken = await post("/rooms/doc:1/tokens", forever);
  await api.request("DELETE", `/api/rooms/doc:1/tokens/${revokedToken.id}`);

  const handlers = {
    echo: (args) => args,
    file: () => new Blob([blobBytes], { type: "application/x-sample" }),
    fail: () => Promise.reject(new RangeError("Too far")),
  };
  const { token } = await post("/rooms/doc:1/tokens", { user: "ada", ...forever });
  const hello = { token, build: "1.0", url: "https://app.example.com/doc/1", labels: { screen: "山田" } };
  const leader = await FakePage.open(server, "doc:1", handlers, hello);
  leader.emit("saved", { words: 120, by: "Zoë" });
  await api.untilEvent("doc:1", { kind: "app-event" });
  await post("/rooms/doc:1/commands", { id: "echo", name: "echo", args: { text: "é😀", list: [1, null] } });
  await post("/rooms/doc:1/commands", { id: "file", name: "file" });
  await post("/rooms/doc:1/commands", { id: "fail", name: "fail" });
  await post("/rooms/doc:1/commands", { id: "stale", name: "echo", term: 99 });
  await post("/broadcasts", { id: "all", name: "echo", args: 7, prefix: "doc" });

  const crashed = await join(server, "doc:2", "bob", { build: "1.1" });
  crashed.send({ t: "census", sample: { heapBytes: 5e8, heapLimitBytes: 4e9, gauges: { shapes: 3 } } });
  crashed.send({ t: "error", error: { message: "Out of shapes", source: "app.js:7" } });
  await hang(server, crashed);
  await crash(server, crashed);
  const closed = await join(server, "doc:2", "bob", { build: "1.0" });
  closed.send({ t: "goodbye", cause: "goodbye" });
  await api.untilTab("doc:2", closed.id, { state: "closed" });

  await api.json("PUT", "/api/rooms/doc:1/holders/agent", { tabs: [leader.id] });
  await api.json("PUT", "/api/rooms/kiosk:lobby/holders/viewer", { viewing: true, ttlMs: 86_400_000 });
  await api.json("PATCH", "/api/rooms/kiosk:lobby", { expect: { tabs: 1, graceMs: 0 }, extras: "yield" });
  await api.untilEvent("kiosk:lobby", { kind: "room-missing" });

  const erased = await post("/rooms/doc:3/tokens", { user: "eve", ...forever });
  using _page = await FakePage.open(server, "doc:3", handlers, { token: erased.token });
  await post("/rooms/doc:3/commands", { id: "erased", name: "echo", args: "private" });
  await api.json("DELETE", "/api/users/eve");

  return {
    leader,
    /** What the release's users hold outside the database. */
    held: {
      tokens: { revoked: revokedToken.token, erased: erased.token },
      keys: { observer: observer.key, revoked: revokedKey.key },
      webhook: receiver.webhook,
      hello: { ...hello, ...leader.identity },
    },
    tabs: [`doc:1/tabs/${leader.id}`, `doc:2/tabs/${crashed.id}`, `doc:2/tabs/${closed.id}`],
  };
}
