// All that can happen, as the browsers were measured to do it. Each cause takes the tab that it happens to.
import { closeAbnormal, closeGoingAway } from "@tabwatch/protocol";
import { BrowserTab } from "./page.ts";
import { room } from "./server.ts";

const onMain = (action) => (tab, story) => tab.live?.onMain(() => action(tab.live, story));

/** A length of time, which goes into the story. */
function lasting(story, least, most) {
  const ms = story.dice.scale(least, most);
  story.tell(`  for ${ms} ms`);
  return ms;
}

function show(tab, visible) {
  const page = tab.live;
  tab.hidden = !visible;
  if (visible) page?.resume();
  page?.onMain(() => page.show(visible));
}

function navigate(tab, { responseMs, awayMs, cause = "goodbye", reload = false, bootMs = 0 }) {
  if (tab.navigating) return;
  const page = tab.live;
  tab.navigating = true;
  const arrive = () => tab.later(awayMs, () => tab.load({ bootMs }));
  if (!page) return arrive();
  page.resume();
  page.onMain(() => {
    if (tab.firefox) page.dropSocket();
    const unload = () => {
      page.leave(cause, reload);
      arrive();
    };
    tab.later(responseMs, () => page.onMain(unload));
  });
}

function reload(tab, { dice }, options) {
  navigate(tab, { responseMs: dice.scale(10, 170), awayMs: dice.scale(5, 160), reload: true, ...options });
}

function kill(tab, how, code = closeGoingAway, reason = "") {
  tab.navigating = false;
  tab.live?.die(how, code, reason);
}

export function close(tab) {
  const page = tab.live;
  tab.closed = true;
  if (!page) return;
  if (!page.blocked.on) return page.leave("goodbye");
  // Firefox stops the script. Chromium waits a little for it, and then ends the page with no pagehide.
  page.onMain(() => page.leave("goodbye"));
  tab.later(tab.firefox ? 350 : 650, () => page.end || (tab.firefox ? page.unblock() : kill(tab, "killed")));
}

function crash(tab, { dice }) {
  const page = tab.live;
  kill(tab, "crash", closeGoingAway, tab.firefox ? "Child was killed" : "");
  if (!page || tab.firefox || dice.chance(0.7)) return;
  tab.later(dice.scale(100, 5000), () => tab.route.request({ t: "report", cause: "oom", ...page.identity }));
}

export const causes = {
  open: (tab, story) => story.open(story.dice.chance(0.5) ? { route: tab.route } : {}),
  "open with beacons blocked": (_, story) => story.open({ beacons: false }),
  duplicate(tab, story) {
    if (tab.closed) return;
    const copy = new BrowserTab(story, tab);
    copy.original = tab;
    copy.later(story.dice.scale(20, 1500), () => copy.load());
  },

  close,
  "window.close": onMain((page) => close(page.tab)),
  disconnect: onMain((page, { dice }) => {
    page.leave("disconnected");
    page.tab.navigating = false;
    if (dice.chance(0.7)) page.tab.later(dice.scale(1, 5000), () => page.tab.load());
  }),
  reload: (tab, story) => reload(tab, story),
  "slow reload": (tab, story) => reload(tab, story, { responseMs: lasting(story, 500, 6000) }),
  "heavy reload": (tab, story) => reload(tab, story, { bootMs: lasting(story, 500, 15_000) }),
  "stuck reload": (tab, story) => reload(tab, story, { bootMs: lasting(story, 100_000, 240_000) }),
  "leave and go back": (tab, story) =>
    navigate(tab, {
      responseMs: story.dice.scale(20, 450),
      awayMs: lasting(story, 300, 40_000),
      cause: tab.firefox ? "goodbye" : "cached",
    }),
  "download link": onMain((page) => page.tab.firefox && page.dropSocket()),

  crash,
  "crash and reload"(tab, story) {
    crash(tab, story);
    tab.later(lasting(story, 200, 40_000), () => tab.load());
  },
  "browser killed": (tab) => kill(tab, "crash", closeAbnormal),
  "browser terminated": (tab) => kill(tab, "terminated", tab.firefox ? closeAbnormal : closeGoingAway),
  hang: onMain((page, story) => page.block(lasting(story, 100, 20_000))),
  work: onMain((page, story) => page.work(lasting(story, 300, 8000))),
  hide: (tab) => show(tab, false),
  show: (tab) => show(tab, true),
  freeze(tab, story) {
    if (tab.firefox) return;
    show(tab, false);
    const freeze = onMain((page) => {
      if (!tab.hidden) return;
      page.freeze();
      tab.later(lasting(story, 300, 30_000), () => page.end || page.resume());
    });
    tab.later(story.dice.scale(1, 1000), () => freeze(tab, story));
  },
  discard(tab, story) {
    const page = tab.live;
    if (tab.firefox || !page) return;
    show(tab, false);
    // A browser discards only what has been out of sight for a while.
    tab.later(1000, () => {
      if (page.end || !page.hidden.on || page.hidden.list.at(-1).from > story.clock.now - 1000) return;
      kill(tab, "discard");
      tab.later(lasting(story, 300, 40_000), () => {
        tab.hidden = false;
        tab.load({ discarded: tab.page === page });
      });
    });
  },

  claim: onMain((page) => page.link?.welcomed && page.ask({ t: "claim" })),
  emit: onMain((page, { dice }) => {
    for (let left = dice.between(1, 4); left > 0; left--) {
      page.tab.later(dice.scale(1, 1000), () => page.onMain(() => page.ask({ t: "emit", name: "saved" })));
    }
  }),
  "token expires": onMain(({ tab, link }, story) => {
    if (!link?.welcomed || tab.tokenless.on) return;
    const lifeMs = story.dice.scale(100, 2000);
    link.grant = { ...link.grant, expiresStamp: story.clock.stamp + lifeMs };
    link.send({ t: "token", grant: link.grant });
    tab.tokenless.begin(lifeMs + lasting(story, 10, 10_000));
  }),
  "token revoked"(tab, story) {
    const { process } = story.server;
    if (!process?.ready || story.server.trouble.on || !process.world.rooms.has(room)) return;
    const revocation = { room, by: "token", subject: tab.tokenId, stamp: story.clock.stamp };
    tab.tokenId = `token-${story.nextNumber()}`;
    tab.tokenless.begin(1);
    // Until its hello, a load stands on the token that its tab last showed.
    for (const { page } of story.tabs) {
      if (page && (page.tab === tab || (!page.link?.welcomed && page.identity.tab === tab.storage?.id)))
        page.revoked = true;
    }
    story.revocations.push(revocation);
    process.step((presence, now) => presence.revoke(revocation, now));
  },

  sleep: ({ route }, story) => route.impair(route.asleep, lasting(story, 1000, 90_000)),
  "network cut": ({ route }, story) => route.impair(route.cut, lasting(story, 300, 80_000)),
  "rough network": ({ route }, story) => route.impair(route.rough, lasting(story, 1000, 15_000)),
  "socket reset": ({ route }) => route.reset(),
  "proxy restart"(_, story) {
    for (const route of new Set(story.tabs.map((tab) => tab.route))) route.reset();
  },

  "server stalls": (_, story) => story.server.stall(lasting(story, 200, 15_000)),
  "database away": (_, story) => story.server.loseDatabase(lasting(story, 300, 40_000)),
  "server restarts": (_, story) => story.server.restart(true, lasting(story, 50, 8000)),
  "server killed": (_, story) => story.server.restart(false, lasting(story, 100, 20_000)),
};
