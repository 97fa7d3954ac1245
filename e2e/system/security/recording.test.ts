import { expect, test } from "bun:test";
import { Failure } from "../../../apps/cli/src/base/exit.ts";
import { plain } from "../../../apps/cli/src/output/text.ts";
import { parseRecording } from "../../../apps/cli/src/top/recording.ts";
import { frameOf, modelsOf } from "../../../apps/cli/src/top/replay.ts";
import { message } from "../../../apps/cli/src/top/state/messages.ts";
import { hung, startAt } from "../../../apps/cli/src/top/testing/samples.ts";
import { Session } from "../../../apps/cli/src/top/testing/session.ts";
import { Mutator, seeds } from "./mutate.ts";

const tour = new Session(startAt(80, 24)).load();
for (const keys of [["2"], ["enter"], ["enter"], ["r", "a"], ["escape", "x"], ["n", "4"], ["enter"]])
  tour.press(...keys).load();
tour.press("/").send({ type: "paste", text: "shop" }).press("escape", "3").load().press("r");
const { watch } = tour.model.page;
tour.send({ type: "bad-arguments", why: "no JSON" }).press("escape").send({ type: "outage", watch, why: "away" });
tour.send({ type: "tick" }, 60_000).send({ type: "refused", watch, why: "No." });
tour.send({ type: "began", action: { id: "1", kind: "close", room: "shop", tab: hung.id, force: false } }).press("5");
tour.send({ type: "standing", id: "1", standing: { status: "done", text: "a", output: "b", closesAt: hung.since } });
tour.send({ type: "resize", size: { columns: 100, rows: 30 } });
const lines = [{ format: "tabwatch-top", version: 1 }, tour.start, ...tour.log.map(([sent]) => sent)];

test("the recording that is mutated is whole, and has every kind of message", () => {
  const { messages } = parseRecording(lines.map((line) => JSON.stringify(line)).join("\n"), "file");
  expect(new Set(messages.map(({ type }) => type))).toEqual(
    new Set(message.options.map(({ shape }) => shape.type.value)),
  );
});

test.each(seeds("1-3"))("a damaged recording is refused in plain words, or replays as plain text (seed %i)", (seed) => {
  const mutator = new Mutator(seed);
  const texts = lines.map((line) => JSON.stringify(line));
  for (const [index, line] of lines.entries()) {
    const damaged = mutator.json(line);
    let shown: string;
    try {
      const models = modelsOf(parseRecording(texts.with(index, damaged).join("\n"), "file"));
      shown = [...models.slice(Math.max(0, index - 1), index + 2), models.at(-1)].map(frameOf).join("\n");
    } catch (error) {
      if (!(error instanceof Failure))
        throw new Error(`Line ${index + 1} was ${damaged.slice(0, 2000)}`, { cause: error });
      // As the command prints it.
      shown = plain(error.message);
    }
    expect(shown, damaged.slice(0, 2000)).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u);
  }
});
