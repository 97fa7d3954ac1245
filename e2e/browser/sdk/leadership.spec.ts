import { launchers } from "../../support/browser/index.ts";
import { startRelay } from "../../support/relay.ts";
import { allAtOnce, createStage, expect, test } from "../../support/sdk-stage.ts";

const script = `tab = Tabwatch.connect(options);
  told = [];
  tab.on("leader", (isLeader) => told.push({ isLeader, term: tab.term, at: Date.now() }));`;
/** Reads the lead after each message from the worker, where any task of an app that fences its writes might run. */
const before = `terms = new Set();
  readLead = () => tab.isLeader && terms.add(tab.term);
  Worker = class extends Worker {
    constructor(...args) { super(...args); queueMicrotask(() => this.addEventListener("message", readLead)) }
  };`;

function leadOn({ api, join }) {
  async function expectLeader(room, page, term) {
    await expect.poll(() => api.room(room)).toMatchObject({ leader: page.id, term });
    await page.shows("[tab.isLeader, tab.term]", [true, term]);
  }
  async function pair(room, url?) {
    const first = await join(room, { before, script, url });
    await expectLeader(room, first, 1);
    return [first, await join(room, { script })];
  }
  return { expectLeader, pair, changes: (room) => api.events({ room, kind: "leader-changed" }) };
}

test("the lead is sticky, and moves by a claim, by an operator and after failoverMs", async ({ stage, server }) => {
  const { api, beatsFor } = stage;
  const { expectLeader, pair, changes } = leadOn(stage);
  const move = async (room, { id }) => (await api.request("PUT", `/api/rooms/${room}/leader`, { tab: id })).status;

  await allAtOnce({
    async "claims and moves"(room) {
      const [first, second] = await pair(room);
      await first.evaluate(`void tab.busy("saving", () => new Promise((resolve) => { finish = resolve }))`);
      await api.untilTab(room, first.id, { state: "busy" });
      expect(await second.evaluate("tab.claim()"), "while the leader is busy").toBe(false);
      await first.evaluate("finish()");
      await api.untilTab(room, first.id, { state: "present" });

      expect(await second.evaluate("tab.claim().then((won) => [won, tab.isLeader, tab.term])")).toEqual([
        true,
        true,
        2,
      ]);
      expect(await first.evaluate("tab.claim()"), "straight after another claim").toBe(false);
      await first.shows("tab.isLeader", false);
      expect(await first.evaluate("[...terms]"), "the terms that it read as the leader").toEqual([1]);

      await second.reload();
      await expectLeader(room, second, 2);
      expect(await move(room, first)).toBe(200);
      await expectLeader(room, first, 3);
      await second.shows("told.map(({ isLeader }) => isLeader)", [true, false]);
      await second.close();
      await api.untilTab(room, second.id, { state: "closed" });
      expect(await move(room, second)).toBe(409);
      expect((await changes(room)).map(({ data }) => data.reason)).toEqual(["vacant", "claimed", "operator"]);
    },
    async "a cut-off leader knows before the server moves the lead"(room) {
      using relay = await startRelay(server.port);
      const [first, second] = await pair(room, relay.url);
      relay.hold();
      await expectLeader(room, second, 2);
      const [, doubt] = await first.evaluate("told");
      expect(doubt).toMatchObject({ isLeader: false, term: 1 });
      expect(doubt.at).toBeLessThan(Date.parse((await changes(room))[1].at));
      relay.release();
      await api.untilTab(room, first.id, { state: "present" });
      await beatsFor(room, first.id, 1000);
      await expectLeader(room, second, 2);
      expect(await first.evaluate("told.map(({ isLeader }) => isLeader)")).toEqual([true, false]);
    },
    async "failoverMs delays the move, and null prevents it"(room) {
      using relay = await startRelay(server.port);
      await api.json("PATCH", `/api/rooms/${room}`, { failoverMs: null });
      const [first, second] = await pair(room, relay.url);
      relay.hold();
      const lost = await api.untilEvent(room, { state: "unreachable" });
      await beatsFor(room, second.id, 1000);
      expect(await api.room(room)).toMatchObject({ leader: first.id, term: 1 });
      await api.json("PATCH", `/api/rooms/${room}`, { failoverMs: 4000 });
      await expectLeader(room, second, 2);
      expect(Date.parse((await changes(room))[1].at) - Date.parse(lost.at)).toBeGreaterThanOrEqual(3990);
    },
  });
});

test("a hung leader never reads the lead it lost, and a stopped server changes nothing", async ({
  stage,
  server,
  site,
}) => {
  const { api, beatsFor } = stage;
  const { expectLeader } = leadOn(stage);
  await using firefox = await launchers.firefox();

  /** Leaves a room with a hidden tab, a leader and a visible tab. */
  async function hangLeader(room, stage) {
    const [first, leader] = await leadOn(stage).pair(room);
    await first.evaluate(
      `void setTimeout(() => { for (const end = Date.now() + 5000; Date.now() < end; ); terms.clear(); readLead() })`,
    );
    await expectLeader(room, leader, 2);
    await first.shows("[tab.isLeader, tab.term]", [false, 2]);
    expect(await first.evaluate("[...terms]"), `the terms that ${room} read as the leader after its hang`).toEqual([]);

    await first.hide();
    const visible = await stage.join(room);
    await api.untilTab(room, first.id, { state: "present", visibility: "hidden" });
    await api.untilEvent(room, { tab: visible.id, state: "present" });
    return { room, leader, cursor: (await api.tabs(room)).cursor };
  }
  const rooms = await Promise.all([
    hangLeader("chromium", stage),
    hangLeader("firefox", createStage({ realBrowser: firefox, server, site })),
  ]);

  server.process.signal("SIGSTOP");
  await Bun.sleep(10_000);
  for (const { leader } of rooms) expect(await leader.evaluate("tab.isLeader"), "while nobody answers").toBe(false);
  server.process.signal("SIGCONT");
  await server.untilHealth("ready");

  // Tabs get 10 s to return after a stall, so a wrong verdict would show only after that.
  await Promise.all(rooms.map(({ room, leader }) => beatsFor(room, leader.id, 11_000)));
  const kinds = ["tab-state", "tab-gone", "verdict-revised", "leader-changed"];
  for (const { room, leader, cursor } of rooms) {
    expect((await api.events({ room, after: cursor })).filter(({ kind }) => kinds.includes(kind))).toEqual([]);
    await expectLeader(room, leader, 2);
    expect((await api.room(room)).counts).toMatchObject({ present: 3 });
  }
});
