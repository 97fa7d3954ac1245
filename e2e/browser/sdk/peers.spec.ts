import { expect, test } from "../../support/sdk-stage.ts";

const room = "room";

test("peers follow the room, through a restart and a change of token", async ({ stage, server, site }) => {
  const { api } = stage;
  let can = ["peers"];
  site.route("/token", async () => new Response(await api.token(room, { user: "cy", can, ttlSeconds: 8 })));
  const member = async (user) => stage.join(room, { token: await api.token(room, { user }) });
  const ann = await member("ann");
  const bob = await member("bob");
  // It reorders the list in place, as apps do.
  const script = `tab = Tabwatch.connect({ ...options, token: () => fetch("/token").then((answer) => answer.text()) });
    heard = [];
    tab.on("peers", (peers) => heard.push(peers.reverse().map((peer) => peer.user + (peer.labels.at ?? "")).join()))`;
  const cy = await stage.join(room, { script });

  const peer = ({ id }, user, leader) => ({ id, state: "present", leader, user, labels: {} });
  await cy.shows("[tab.peers, tab.peerCount]", [[peer(bob, "bob", false), peer(ann, "ann", true)], 2]);
  await bob.evaluate(`tab.setLabels({ at: 1 })`);
  await cy.shows("heard", ["bob,ann", "bob1,ann"]);
  expect(await ann.evaluate("[tab.peers, tab.peerCount]")).toEqual([[], 0]);

  await server.restart();
  expect(await cy.evaluate("tab.claim().then(() => tab.peerCount)")).toBe(2);
  await api.json("POST", `/api/rooms/${room}/commands`, { name: "ping", tab: bob.id, wait: true });
  await bob.evaluate(`tab.setLabels({ at: 2 })`);
  await cy.shows("heard", ["bob,ann", "bob1,ann", "bob2,ann"]);

  can = [];
  await cy.shows("[heard.at(-1), tab.peers, tab.peerCount, tab.connection, thrown]", ["", [], 0, "connected", []]);
});
