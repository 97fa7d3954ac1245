// /tabwatch.js and the script that it fetches when first needed, both under a path prefix.
import { allAtOnce, expect, test } from "./support/sdk-stage.ts";

test("what needs the extras waits for them through a restart, and nothing else does", async ({
  stage,
  server,
  site,
}) => {
  const { api } = stage;
  const html = (body) => new Response(body, { headers: { "content-type": "text/html" } });
  let served = false;

  /** A page whose extras are answered by `failure` until they are `served`. */
  async function join(room, script, failure) {
    const asked = [];
    const url = `${site.origin}/ops/${room}`;
    site.route(`/ops/${room}/tabwatch.js`, () => fetch(`${server.url}/tabwatch.js`));
    site.route(`/ops/${room}/tabwatch-extras.js`, (request) => {
      asked.push(request.url);
      return served ? fetch(`${server.url}/tabwatch-extras.js`) : failure();
    });
    const connect = `history.pushState(null, ""); tab = Tabwatch.connect({ ...options, url: "${server.url}" });`;
    const page = await stage.join(room, { url, script: connect + script });
    const route = `/api/rooms/${room}`;
    return Object.assign(page, {
      asked,
      send: (name, id, timeoutMs) => api.json("POST", `${route}/commands`, { name, id, timeoutMs, async: true }),
      outcome: (id) => api.json("GET", `${route}/commands/${id}?waitMs=20000`),
      end: (force) => api.json("POST", `${route}/end`, { force }),
    });
  }
  const unavailable = () => new Response("", { status: 503 });
  const ends = `ends = []; tab.on("end", (end) => ends.push(end))`;
  const [idle, working, kept, forced, checking] = await Promise.all([
    join("idle", `tab.emit("hello")`, unavailable),
    join("working", `runs = 0; tab.handle("save", () => ++runs, { description: "Saves." })`, unavailable),
    // A release that has no such file answers with its dashboard.
    join("kept", ends, () => html("<!doctype html>")),
    join("forced", ends, unavailable),
    join("checking", `tab.reloadOnNewBuild().then((said) => (first = said))`, () => new Promise(() => {})),
  ]);

  await working.send("save", "late", 500);
  await working.send("save", "patient", 60_000);
  const [unanswered] = await Promise.all([kept.end(false), forced.end(true)]);
  expect(unanswered).toMatchObject({ acknowledged: [], silent: [kept.id] });
  expect(await working.outcome("late")).toMatchObject({ outcome: "refused", reason: "expired" });
  await server.restart();
  served = true;

  await allAtOnce({
    async "a command runs once"() {
      expect(await working.outcome("patient")).toMatchObject({ outcome: "answered", value: 1 });
      const { commands } = await api.tab("working", working.id);
      expect(commands).toContainEqual({ name: "save", description: "Saves." });
      expect(await working.evaluate("[runs, thrown]")).toEqual([1, []]);
    },
    async "an end that was not answered keeps the tab"() {
      await kept.send("ping", "after", 20_000);
      expect(await kept.outcome("after")).toMatchObject({ value: "pong" });
      expect(await kept.evaluate("[ends, tab.connection, thrown]")).toEqual([[], "connected", []]);
    },
    async "a forced end still comes"() {
      await api.untilTab("forced", forced.id, { state: "ended" });
      expect(await forced.evaluate("ends")).toEqual([{ reason: "room-ended", force: true }]);
    },
    async "a fetch that hangs is made again"() {
      await checking.shows("window.first", "unknown");
      await checking.shows("tab.reloadOnNewBuild()", "current");
    },
  });
  expect(idle.asked).toEqual([]);
  expect((await api.tab("idle", idle.id)).commands.map(({ name }) => name)).toEqual(["ping", "reload"]);
});
