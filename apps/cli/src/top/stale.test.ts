import { expect, test } from "bun:test";
import { quietOutageMs } from "@tabwatch/view-model";
import { startAt } from "./testing/samples.ts";
import { Session } from "./testing/session.ts";
import { clock } from "./view/format.ts";

test("a stale screen gives the age of its oldest part, not the time at which it noticed", () => {
  const top = new Session(startAt(80, 24)).press("2").load();
  const { now, page } = top.model;
  top.send({ type: "outage", watch: 0, why: "away", asOf: now }, 600_000);
  top.send({ type: "outage", watch: page.watch, why: "away", asOf: now - 2000 });
  top.send({ type: "tick" }, quietOutageMs);
  expect(top.frame).toContain(`Stale since ${clock(top.model, now - 2000)}`);
});
