import { expect, test } from "bun:test";
import { snapshotFor, startAt, tabOf } from "./testing/samples.ts";
import { Session } from "./testing/session.ts";

function troubleWith(fields) {
  const snapshot = { ...snapshotFor({ screen: "trouble" }, []), missingRooms: [], ...fields };
  return new Session(startAt(100, 24)).load().send({ type: "snapshot", watch: 0, snapshot }).frame;
}

test("tabs that were given up are counted, named and marked as gone", () => {
  const attention = [tabOf("d", { state: "unreachable", gone: true, labels: { name: "Lobby" } })];
  const frame = troubleWith({ counts: {}, attention, givenUp: 12 });
  expect(frame).toContain("12 went silent in the last hour");
  expect(frame).toMatch(/unreachable .* Lobby · ann .* shop +dddddddd +gone/);
});

test("there is no all-clear while tabs have not been heard since a restart", () => {
  expect(troubleWith({ counts: { present: 1 } })).toContain("No tab is in trouble");
  const frame = troubleWith({ counts: { present: 1, awaiting: 3 } });
  expect(frame).toContain("3 tabs have not been heard");
  expect(frame).not.toContain("No tab is in trouble");
});
