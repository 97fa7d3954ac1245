import { join } from "node:path";
import { releases } from "../../releases/releases.ts";
import { allAtOnce, expect, test } from "../../support/sdk-stage.ts";
import { takeTurns } from "../scenarios/pacing.ts";

/** Longer than a tab that said goodbye is `leaving`. */
const slowMs = 2500;

test("a load is a tab's next only once its token says so", async ({ stage, server, site }) => {
  const { api } = stage;
  // Pages that load at once can take longer than a tab waits for any next load.
  const inTurn = takeTurns();
  site.route("/tabwatch.js", () => new Response(Bun.file(join(releases[0].folder, "tabwatch.js"))));

  /** Alice's page goes on to a second load, whose token is in `sessionStorage.next`. */
  async function signInAgain(room, next, { connect, url = server.url }) {
    const script = `const { next } = sessionStorage;
      if (next) history.replaceState(null, "", "/second-load");
      const slowly = () => next ? new Promise((give) => setTimeout(give, ${slowMs}, next)) : options.token;
      tab = Tabwatch.connect({ url: "${server.url}", build: next && "second-load", ${connect} })`;
    const page = await inTurn(async () => {
      const page = await stage.join(room, { url, script, token: await api.token(room, { user: "alice" }) });
      await page.evaluate(`sessionStorage.next = "${next}"`);
      // A reload would be announced, and waited for anyway.
      await page.navigate(`${await page.evaluate("location.href")}?again`);
      return page;
    }, 10_000);
    await page.shows("tab.connection", "connected");
    return page;
  }

  async function anotherUser(room, how) {
    const page = await signInAgain(room, await api.token(room, { user: "bob" }), how);
    await api.untilTab(room, await page.evaluate("tab.id"), { user: "bob", build: "second-load" });
    const hers = await api.untilTab(room, page.id, { state: "closed" });
    expect(hers.loads).toBe(1);
    expect(JSON.stringify([hers, await api.events({ room, tab: page.id })])).not.toContain("second-load");
  }

  async function sameUser(room, how) {
    const page = await signInAgain(room, await api.token(room, { user: "alice" }), how);
    await api.untilTab(room, page.id, { state: "present", loads: 2, leader: true });
    expect(await stage.verdicts(room)).toEqual(["present", "present"]);
  }

  await allAtOnce({
    "another user": () => anotherUser("a", { connect: `room: "a", token: slowly` }),
    "another user, with the released SDK": () =>
      anotherUser("b", { connect: `room: "b", token: slowly`, url: site.origin }),
    "another user, with a string": () => anotherUser("c", { connect: "token: next ?? options.token" }),
    "the same user, with the released SDK": () =>
      sameUser("d", { connect: `room: "d", token: slowly`, url: site.origin }),
    "the same user, with no room given": () => sameUser("部屋|1", { connect: "token: slowly" }),
    async "another room"() {
      const page = await signInAgain("left", await api.token("joined", { user: "alice" }), {
        connect: "token: slowly",
      });
      await api.untilTab("left", page.id, { state: "closed", loads: 1 });
    },
  });
});
