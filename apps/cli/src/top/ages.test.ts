import { expect, test } from "bun:test";
import { leader, startAt } from "./testing/samples.ts";
import { Session } from "./testing/session.ts";

test("a tab that is awaited is not given the age of the state that it had before the outage", () => {
  const frames = (tab) => {
    const top = new Session(startAt(100, 24)).press("3").load([tab]);
    return top.frame;
  };
  expect(frames(leader)).toMatch(/present +6 min/);
  expect(frames({ ...leader, awaitingReturn: true })).toMatch(/○ awaiting(?! +6 min)/);
});
