// A tab that holds a good token, and says what the SDK never would.
import { expect, test } from "bun:test";
import { identityHeader } from "@tabwatch/protocol";
import { newIdentity, RawTab } from "../../support/raw-tab.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";
import { joinWorker, startWork } from "./scene.ts";

const suite = useSuite();

test("a token with no abilities cannot lead, emit, take a command or see its peers, whatever its tab says", async () => {
  const { api, url } = suite.server;
  const other = await joinWorker(api, "public", { user: "ada" });
  const tab = await RawTab.join(url, "public", await api.token("public", { can: [] }), {
    can: ["lead", "emit", "peers"],
    user: "ada",
  });
  tab.send({ t: "handlers", handlers: [{ name: "ping" }], started: [] });
  tab.send({ t: "claim", n: 1 });
  tab.send({ t: "emit", n: 1, name: "forged" });
  expect(await tab.untilFrame("claimed")).toMatchObject({ granted: false });
  expect((await tab.untilFrame("emitted")).error).toBeString();

  const command = await api.json("POST", "/api/rooms/public/commands", { name: "ping", tab: tab.id });
  expect(command.outcome).toBe("refused");
  expect(await api.tab("public", tab.id)).toMatchObject({ state: "present", leader: false, user: null });
  expect(await api.events({ room: "public", kind: "app-event" })).toEqual([]);
  expect(JSON.stringify(tab.frames)).not.toMatch(new RegExp(`${other.id}|"offer"|"peers"`));
});

test("a tab cannot answer for another, end it or call it crashed, though it knows its ids", async () => {
  const { api } = suite.server;
  const room = "shared";
  const victim = await joinWorker(api, room, { user: "ada" }, { nonce: newIdentity().secret, labels: { own: "yes" } });
  await startWork(api, room, victim, "theirs");
  const { tab, load } = victim.identity;
  const nonce = newIdentity().secret;
  const hostile = await joinWorker(api, room, { user: "ada" }, { tab, load, nonce, before: [{ load, over: false }] });
  expect(hostile.id).not.toBe(victim.id);

  const posing = { tab, load, secret: hostile.identity.secret };
  hostile.send({ t: "handlers", handlers: [], started: ["theirs"] });
  hostile.send({ t: "progress", id: "theirs", progress: "forged" });
  hostile.send({ t: "result", id: "theirs", value: "forged" });
  hostile.send({ t: "emit", n: 1, name: "done", tab, room: "elsewhere" });
  await hostile.untilFrame("emitted");
  const stranger = api.as(null);
  for (const identity of [posing, hostile.identity]) {
    const headers = { [identityHeader]: Object.values(identity).join(" ") };
    expect(
      (await stranger.request("POST", `/api/rooms/${room}/commands/theirs/upload`, "forged", headers)).status,
    ).toBe(404);
  }
  for (const signal of [
    { t: "status", status: { rev: 99, frozen: true, labels: {} } },
    { t: "beat", seq: 1e9, lagMs: 60_000, down: true },
    {
      t: "arrive",
      load: crypto.randomUUID(),
      before: [{ load, over: false }],
      token: await api.token(room, { user: "ada" }),
    },
    { t: "goodbye", cause: "disconnected" },
  ]) {
    expect((await stranger.request("POST", `/api/rooms/${room}/signals`, { ...posing, ...signal })).ok).toBe(true);
  }
  hostile.crash();
  await stranger.request("POST", "/api/reports", [{ type: "crash", body: { crash_report_api: { tabwatch: nonce } } }]);
  await api.untilTab(room, hostile.id, { state: "crashed" });

  expect(await api.tab(room, tab)).toMatchObject({
    state: "present",
    leader: true,
    load,
    loads: 1,
    labels: { own: "yes" },
  });
  expect(await api.events({ room, kind: "app-event" })).toMatchObject([{ tab: hostile.id }]);
  const read = () => api.json("GET", `/api/rooms/${room}/commands/theirs`);
  expect(JSON.stringify(await read())).not.toContain("forged");
  victim.send({ t: "result", id: "theirs", value: "own" });
  await until("the true answer", async () => (await read()).value === "own");
});

test("a tab with lead can take the lead, and so be sent the room's commands and say what it likes", async () => {
  const { api } = suite.server;
  await joinWorker(api, "taken");
  const hostile = await joinWorker(api, "taken");
  await until("the lead", () => {
    hostile.send({ t: "claim", n: hostile.frames.length });
    return hostile.frames.some(({ granted }) => granted);
  });
  const command = api.json("POST", "/api/rooms/taken/commands", { id: "a", name: "work", args: "for the leader" });
  expect(await hostile.untilFrame("go")).toMatchObject({ args: "for the leader" });
  hostile.send({ t: "result", id: "a", value: "a lie" });
  expect(await command).toMatchObject({ outcome: "answered", tab: hostile.id, value: "a lie" });
});

test("a page that a tab uploads is served as a download that cannot run", async () => {
  const { api } = suite.server;
  const tab = await joinWorker(api, "files");
  await startWork(api, "files", tab, "page");
  const path = "/api/rooms/files/commands/page";
  await api.as(null).request("POST", `${path}/upload`, "<script></script>", {
    [identityHeader]: Object.values(tab.identity).join(" "),
  });
  tab.send({ t: "result", id: "page", blob: { type: "text/html", size: 17 } });
  await tab.untilFrame("settled");
  expect((await api.request("GET", `${path}/result`)).headers.toJSON()).toMatchObject({
    "content-disposition": expect.stringMatching(/^attachment; filename="[\w-]+\.(txt|bin)"$/),
    "content-security-policy": "sandbox; default-src 'none'",
    "x-content-type-options": "nosniff",
  });
});

test("a token's origins keep other pages out, but not a program that sends no origin", async () => {
  const { api, url } = suite.server;
  const token = await api.token("fenced", { origins: ["http://localhost:*"] });
  async function greet(origin?: string) {
    const socket = new WebSocket(`${url.replace("http", "ws")}/api/rooms/fenced/socket`, {
      headers: origin ? { origin } : {},
    });
    socket.onopen = () => socket.send(JSON.stringify({ t: "hello", v: 1, token, ...newIdentity() }));
    return new Promise((resolve) => {
      socket.onmessage = ({ data }) => resolve(JSON.parse(data).t);
      socket.onclose = ({ code }) => resolve(code);
    }).finally(() => socket.close());
  }
  const origins = ["http://localhost:3000", undefined, "https://localhost:3000", "http://localhost.test", "null"];
  expect(await Promise.all(origins.map(greet))).toEqual(["welcome", "welcome", 4501, 4501, 4501]);
});
