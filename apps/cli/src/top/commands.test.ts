import { expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRecorder } from "./recording.ts";
import { events, hung, leader, snapshotFor, startAt } from "./testing/samples.ts";
import { Session } from "./testing/session.ts";

const id = "3f2a91c0-0000-4000-8000-000000000000";
const output = `NotFound: No tab ${id}`;
const history = [{ id: "c1", at: hung.since, name: "export", outcome: "failed", text: "", output }];

function inspecting(fields) {
  const top = new Session(startAt(120, 40)).load().press("3").load().press("enter").load();
  const snapshot = { ...snapshotFor(top.model.place.query), ...fields };
  return top.send({ type: "snapshot", watch: top.model.page.watch, snapshot });
}

test("the inspector leads to a tab's commands, whose results are shown whole and are not recorded", () => {
  const top = inspecting({ history });
  expect(top.frame).toMatch(/last run.*export: failed/);
  top.press("c");
  expect(top.effects.at(-1).query).toMatchObject({ screen: "commands", tab: hung.id });
  top.send({ type: "snapshot", watch: top.model.page.watch, snapshot: { screen: "commands", history, next: null } });
  expect(top.frame).toContain(output);

  const folder = mkdtempSync(join(tmpdir(), "tabwatch-top-"));
  const record = createRecorder(join(folder, "top.jsonl"), top.start);
  for (const [message, model] of top.log) record(message, model);
  const recorded = readFileSync(join(folder, "top.jsonl"), "utf8");
  rmSync(folder, { recursive: true });
  expect([recorded.includes('"export"'), recorded.includes(id)]).toEqual([true, false]);
});

test("in a recording from before there was a history, c still does nothing", () => {
  expect(inspecting({}).press("c").model.place.query.screen).toBe("tab");
});

test("an id in an app's event or a user's name is not cut", () => {
  const top = inspecting({});
  const said = [
    { ...events[0], kind: "app-event", detail: `saved "tab ${id}"` },
    { ...events[0], kind: "hold-taken", detail: `By ${id}.` },
  ];
  expect(top.send({ type: "events", watch: top.model.page.watch, events: said }).frame.split(id)).toHaveLength(3);
});

test("r says why where a command can only be refused", () => {
  const top = new Session(startAt(120, 40))
    .load()
    .press("3")
    .load([{ ...hung, mayLead: true }, leader])
    .press("r");
  expect([top.model.dialog, top.model.notice]).toEqual([null, expect.stringContaining("The tab is hung.")]);
  expect(top.frame).not.toContain("r run");
  expect(top.press("down", "r").model.dialog.kind).toBe("run");
});
