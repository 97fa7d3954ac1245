// What a pong and a close frame show, by the browser and by what stands between it and the server.
import { expect, test } from "bun:test";
import { startFastify } from "../../support/fastify.ts";
import { newIdentity } from "../../support/raw-tab.ts";
import { startRelay } from "../../support/relay.ts";
import { useSuite } from "../../support/suite.ts";
import { until } from "../../support/wait.ts";

const suite = useSuite();

const webKit = "AppleWebKit/605.1.15 (KHTML, like Gecko)";
const iPhone = `Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) ${webKit}`;
const chrome = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36";
const safari = `Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) ${webKit} Version/26.0 Safari/605.1.15`;

/** A page that beats until it is told to stop. Its socket answers pings, as a browser does. */
async function openPage(url: string, agent: string) {
  const { api } = suite.server;
  const room = crypto.randomUUID();
  const own = { ...newIdentity(), token: await api.token(room) };
  const headers = { "user-agent": agent };
  const body = JSON.stringify({ t: "arrive", ...own });
  await fetch(`${url}/api/rooms/${room}/signals`, { method: "POST", headers, body });
  const socket = new WebSocket(`${url.replace("http", "ws")}/api/rooms/${room}/socket`, { headers });
  socket.onopen = () => socket.send(JSON.stringify({ t: "hello", v: 1, ...own, workerless: false }));
  let seq = 0;
  const beat = () => socket.readyState === 1 && socket.send(JSON.stringify({ t: "beat", seq: ++seq, lagMs: 0 }));
  const beats = setInterval(beat, 250);
  let acknowledged = false;
  socket.onmessage = ({ data }) => (acknowledged ||= JSON.parse(data).t === "ack");
  await until("an answer to a beat", () => acknowledged);

  const verdicts = async () =>
    (await api.events({ room, kind: "tab-state" }))
      .filter(({ state }) => !["loading", "present", "leaving"].includes(state))
      .map(({ state, data }) => [state, data.cause].filter(Boolean).join("/"));
  return {
    socket,
    hang: () => clearInterval(beats),
    firstVerdict: () => until("a verdict", async () => (await verdicts())[0]),
    [Symbol.dispose]() {
      clearInterval(beats);
      socket.send(JSON.stringify({ t: "goodbye", cause: "goodbye" }));
      socket.close();
    },
  };
}

test("a bare 1001 is a crash only where that is measured for the browser's engine", async () => {
  const doubted = [
    safari,
    `${iPhone} CriOS/156.0.0.0 Mobile/15E148 Safari/604.1`,
    `${iPhone} Version/18.0 EdgiOS/156.0.0.0 Mobile/15E148 Safari/605.1.15`,
    `${chrome} Edge/18.19045`,
    "Amazon CloudFront",
    "",
  ];
  const agents = [chrome, `${chrome} Edg/156.0.0.0`, ...doubted];
  using pages = new DisposableStack();
  const open = async (agent) => pages.use(await openPage(suite.server.url, agent));
  const dropped = await Promise.all(agents.map(open));
  // So that most sockets stay, or the server would suspect its proxy.
  await Promise.all([...agents, chrome].map(open));
  for (const { socket } of dropped) socket.close(1001);
  expect(await Promise.all(dropped.map((page) => page.firstVerdict()))).toEqual(
    agents.map((agent) => (doubted.includes(agent) ? "vanished/unobserved" : "crashed/probable")),
  );
});

test("behind Fastify's proxy a lost network is unreachable, and a crash and a silent hang are still seen", async () => {
  await using relaying = await startFastify(suite.server.url);
  await using swallowing = await startFastify(suite.server.url, { wsForwardPings: false });
  using parts = new DisposableStack();
  async function after(proxy, agent, act) {
    const network = parts.use(await startRelay(proxy.port));
    const page = parts.use(await openPage(network.url, agent));
    act({ network, page });
    return page.firstVerdict();
  }
  const lose = ({ network }) => network.hold();
  const cases = [
    ["unreachable", relaying, chrome, lose],
    ["unreachable", relaying, safari, lose],
    ["unreachable", swallowing, chrome, lose],
    ["unreachable", swallowing, safari, lose],
    ["unreachable", relaying, chrome, ({ network }) => network.reset()],
    ["hung/silent", relaying, safari, ({ page }) => page.hang()],
    ["crashed/probable", relaying, chrome, ({ page }) => page.socket.close(1001)],
  ];
  expect(await Promise.all(cases.map(([, ...story]) => after(...story)))).toEqual(cases.map(([verdict]) => verdict));
});
