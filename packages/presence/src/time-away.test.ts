import { describe, expect, test } from "bun:test";
import { readyMs, returnMs, unreachableGoneMs } from "@tabwatch/protocol";
import { Absences } from "./state/absences.ts";
import { Timeline } from "./testing/timeline.ts";

const managed = { grant: { can: ["lead", "managed"] } };
const setPolicy = (time, policy) => time.do((presence, now) => presence.setPolicy("room", policy, now));
const hold = (time, ttlMs, viewing = false) =>
  time.do((presence, now) => presence.hold("room", { name: "agent", tabs: null, viewing, ttlMs }, now));
const submit = (time, id, more) => {
  const order = { name: "work", timeoutMs: 20_000, wait: false, caller: { id: "key" }, fingerprint: id, ...more };
  time.do((presence, now) => presence.submit("room", id, order, now));
};
const seen = (time, kind) => () => time.eventsOf(kind).length > 0;

const absences = {
  stall: (time) => time.stall(1000),
  outage(time) {
    time.do((presence, now) => presence.setPaused(true, now));
    time.pass(2000).do((presence, now) => presence.setPaused(false, now));
  },
  restart(time) {
    const connected = time.pages.filter((page) => page.socket && page.beating);
    const blockedMs = connected.map(({ blockedAt }) => time.now - blockedAt);
    time.restart(30_000);
    for (const [index, page] of connected.entries()) {
      if (page.blockedAt !== null) page.blockedAt = -blockedMs[index];
      page.hello().send({ t: "handlers", handlers: [{ name: "work" }], started: ["running"] });
    }
  },
};

/** Each starts a deadline, and gives its length and the sign that it has passed. */
const deadlines = {
  grace(time) {
    setPolicy(time, { expect: { tabs: 1, graceMs: 18_000 } });
    return [18_000, seen(time, "room-missing")];
  },
  "a hold's TTL"(time) {
    hold(time, 18_000);
    hold(time.pass(3000), 18_000);
    return [18_000, seen(time, "hold-released")];
  },
  "reaping an unused tab"(time) {
    setPolicy(time, { unusedMs: 18_000 });
    time.open(managed);
    return [18_000, seen(time, "end-ordered")];
  },
  "reaping after a hold"(time) {
    setPolicy(time, { releaseMs: 16_000 });
    time.open(managed);
    hold(time, 6000);
    return [22_000, seen(time, "end-ordered")];
  },
  "reaping after a viewer"(time) {
    time.open(managed);
    hold(time, 1000, true);
    return [31_000, seen(time, "end-ordered")];
  },
  "a close"(time) {
    setPolicy(time, { closeMs: 18_000 });
    const { id } = time.open();
    time.do((presence, now) => presence.close("room", id, false, now));
    return [18_000, seen(time, "end-ordered")];
  },
  failover(time) {
    setPolicy(time, { failoverMs: 18_000 });
    const [leader, other] = [time.open(), time.open()];
    leader.blockedAt = time.now - 3000;
    leader.beat();
    return [18_000, () => other.leads];
  },
  readiness(time) {
    const page = time.open({ status: { ready: false } });
    return [readyMs, () => page.verdict === "unresponsive"];
  },
  "giving up an unreachable tab"(time) {
    const page = time.open().drop(1006);
    return [3500 + unreachableGoneMs, () => page.view.gone];
  },
};

/** How long the server runs until the sign, when it is away after every 4 s. */
function servedUntil(time, away, sign) {
  let ms = 0;
  while (!sign() && ms < 200_000) {
    ms += 100;
    time.pass(100);
    if (ms % 4000 === 0) away(time);
  }
  return ms;
}

describe.each(Object.keys(absences))("with one %s after another", (kind) => {
  test.each(Object.keys(deadlines))("%s takes as long as the server runs", (name) => {
    const time = new Timeline();
    const [ms, sign] = deadlines[name](time);
    expect(servedUntil(time, absences[kind], sign)).toBeWithin(ms, ms + 600);
  });

  test("a running command is given up once, a little later at most", () => {
    const time = new Timeline();
    const page = time.open().send({ t: "handlers", handlers: [{ name: "work" }], started: [] });
    submit(time, "running");
    page.send({ t: "accept", id: "running" });
    expect(servedUntil(time, absences[kind], seen(time, "command-settled"))).toBeWithin(20_000, 20_600 + returnMs);
  });

  test("a tab that dies while the server is away is found out, and its room is missing", () => {
    const time = new Timeline();
    setPolicy(time, { expect: { tabs: 1, graceMs: 5000 } });
    time.open().cut();
    absences[kind](time);
    expect(servedUntil(time, absences[kind], seen(time, "room-missing"))).toBeWithin(5000, 5600 + returnMs);
  });
});

test("a command does not start after its caller's timeout, however much of that the server was away", () => {
  const time = new Timeline();
  submit(time, "waiting", { wait: true, timeoutMs: 18_000 });
  time.pass(1000).restart(30_000).pass(100);
  expect(time.eventsOf("command-settled")).toMatchObject([{ data: { outcome: "refused", reason: "expired" } }]);
});

test("a tab that came back late has its whole time to return after the next restart", () => {
  for (const comeBack of [(page) => page.hello(), (page) => page.beat({ down: true })]) {
    const time = new Timeline();
    const page = time.open();
    time.restart().pass(9000);
    comeBack(page);
    time.pass(100).restart().pass(9900);
    expect(page.states).toEqual(["loading", "present"]);
  }
});

test("a leader that beats but never gets a socket loses the lead in spite of restarts", () => {
  const time = new Timeline();
  const [leader, other] = [time.open(), time.open()];
  leader.drop(1006).beating = true;
  const restart = () => {
    absences.restart(time);
    leader.beating = true;
  };
  expect(servedUntil(time, restart, () => other.leads)).toBeWithin(returnMs, 3 * returnMs);
});

test("a room is not missing while a page that was reloading looks for the new server", () => {
  const time = new Timeline();
  setPolicy(time, { expect: { tabs: 1, graceMs: 1000 } });
  const page = time.open().goodbye({ reload: true }).drop();
  time.pass(200).restart().pass(5000);
  page.successor(true).hello().timeline.pass(20_000);
  expect(time.eventsOf("room-missing")).toEqual([]);
});

test.each(["grace", "a hold's TTL", "reaping an unused tab", "a close"])(
  "in a record with no times, %s starts again, once",
  (name) => {
    const time = new Timeline();
    const [ms, sign] = deadlines[name](time);
    time.pass(10_000);
    delete time.room.times;
    for (const { record } of time.stored.tabs.values()) delete record.times;
    absences.restart(time);
    expect(servedUntil(time, absences.restart, sign)).toBeWithin(ms, ms + 600);
  },
);

test("a hold outlasts an outage that is noticed late, and a renewal that waits for the database", () => {
  const time = new Timeline();
  hold(time, 4000);
  time.pass(3500).do((presence, now) => presence.setPaused(true, now, now - 3000));
  time.pass(60_000).do((presence, now) => presence.setPaused(false, now));
  time.pass(3400).do((presence, now) => presence.renewing("room", "agent", now));
  expect(time.pass(3900).room.holders).toHaveLength(1);
  expect(time.pass(200).room.holders).toEqual([]);
});

test("a day of stalls takes bounded space, and leaves a deadline a little late at worst", () => {
  const stalls = new Absences();
  const day = 86_400_000;
  for (let at = 0; at < day; at += 5000) stalls.add(at + 4000, at + 5000);
  expect(JSON.stringify(stalls.all).length).toBeLessThan(2000);
  for (const age of [20_000, 600_000, 3_600_000, day]) {
    expect(stalls.after(day - age, 0.8 * age)).toBeWithin(day, day + 0.1 * age);
  }
});

test("a refused command leaves no room behind, now or when it is read again, and one that waits does", () => {
  const time = new Timeline();
  submit(time, "leaderless");
  submit(time, "named", { tab: "nobody" });
  const commands = [...time.stored.commands.values()];
  expect(commands.map(({ ending }) => ending.reason)).toEqual(["no-tab", "no-tab"]);
  time.restart().do((presence, now) => presence.recall({ rooms: [], tabs: [], commands }, now));
  expect(time.room).toBeUndefined();
  submit(time, "waiting", { wait: true });
  expect(time.room.name).toBe("room");
});

test("a crowd that is slow to return is not all written down, which would slow its return further", () => {
  const time = new Timeline();
  const crowd = Array.from({ length: 1000 }, () => time.open());
  time.restart().pass(3000);
  const written = [...time.stored.tabs.values()].filter(({ record }) => record.times.unheardAt !== null);
  expect(written.length).toBeWithin(1, crowd.length / 4);
  for (const page of crowd) page.hello();
  expect(new Set(crowd.flatMap((page) => page.states))).toEqual(new Set(["loading", "present"]));
});
