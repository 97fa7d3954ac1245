import { afterAll, expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRecorder, parseRecording } from "./recording.ts";
import { frameOf, modelsOf } from "./replay.ts";
import { hung, startAt, tabOf } from "./testing/samples.ts";
import { Session } from "./testing/session.ts";

const folder = mkdtempSync(join(tmpdir(), "tabwatch-recording-"));
afterAll(() => rmSync(folder, { recursive: true }));

function record({ start, log }: Session, name: string) {
  const path = join(folder, name);
  const write = createRecorder(path, start);
  for (const [message, model] of log) write(message, model);
  return { path, text: readFileSync(path, "utf8") };
}
const framesOf = (text) => modelsOf(parseRecording(text, "file")).map(frameOf);

const tour = new Session(startAt(80, 24, { layout: { screen: "tabs", events: "off" } }));
tour.load().press("enter").load().send({ type: "tick" }, 5000).press("4").load();
const { path, text } = record(tour, "tour");
const frames = [...tour.log.map(([, model]) => frameOf(model)), tour.frame];

test("a recording is private, replaces no file, and replays to the same frames however it was saved", () => {
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(() => createRecorder(path, tour.start)).toThrow("it exists");
  for (const saved of [
    text,
    `\ufeff${text}`,
    text.replaceAll("\n", "\r\n"),
    text.replaceAll("\n", " \n\n"),
    text.trim(),
  ])
    expect(framesOf(saved)).toEqual(frames);
});

test("a cut last line loses only itself", () => {
  expect(parseRecording(text.slice(0, -9), "file").cut).toBe(true);
  expect(framesOf(text.slice(0, -9))).toEqual(frames.slice(0, -1));
});

test.each([
  ["is empty", "\n"],
  ["is not a recording", "\x00\x01garbage"],
  ["is not a recording", "null"],
  ["of version 2, and this program reads version 1", text.replace('"version":1', '"version":2')],
  ["ends before its first frame", text.slice(0, 60)],
  ["line 3: it is not JSON", text.replace('"type":"snapshot"', "…")],
  ["line 2: size.rows", text.replace('"rows":24', '"rows":1e9')],
])("a file that cannot be replayed says: %s", (why, saved) => {
  expect(() => parseRecording(saved, "file")).toThrow(why);
});

test("arguments, results, an app's data and credentials are not recorded", () => {
  const [key, token] = [`tw_${"k".repeat(43)}`, "eyJhbGci.eyJyb29t.c2ln"];
  const top = new Session(startAt(80, 24)).press("3").load([tabOf("a", { labels: { key, token } })]);
  top.send({ type: "paste", text: "stray" }).press("r", "秘").send({ type: "paste", text: "pasted" });
  top.send({ type: "began", action: { id: "1", kind: "run", room: "shop", tab: hung.id, name: "ping" } });
  top.send({ type: "standing", id: "1", standing: { status: "done", text: "answered", output: "result" } });
  const { text } = record(top, "secrets");
  for (const secret of [key, token, "stray", "秘", "pasted", "result", "4242"]) expect(text).not.toContain(secret);
  expect(framesOf(text).at(-3)).toContain(": •••••••▏");
  expect(framesOf(text).at(-1)).toContain("answered → (not recorded)");
});
