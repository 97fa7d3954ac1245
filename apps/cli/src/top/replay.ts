import { Failure } from "../base/exit.ts";
import { printLines, say } from "../output/streams.ts";
import { parseRecording, type Recording } from "./recording.ts";
import type { Model } from "./state/model.ts";
import { exitBy, hasTerminal, Terminal, terminalSize } from "./terminal.ts";
import { init, update } from "./update/update.ts";
import { filled, ofHeight, span, textOf } from "./view/line.ts";
import { view } from "./view/view.ts";

const longestPauseMs = 2000;

/** The model at the start and after each message. Effects are dropped, since their results are among the messages. */
export function modelsOf({ start, messages }: Omit<Recording, "cut">) {
  let [model] = init(start);
  const models = [model];
  for (const message of messages) {
    [model] = update(message, model);
    models.push(model);
  }
  return models;
}

export const frameOf = (model: Model) => view(model).map(textOf).join("\n");
const secondsInto = ({ start }: Recording, { now }: Model) => `${((now - start.at) / 1000).toFixed(1)} s`;

async function print(recording: Recording) {
  let [last, count] = ["", 0];
  for (const model of modelsOf(recording)) {
    const frame = frameOf(model);
    if (frame !== last && !(await printLines([`=== frame ${++count} at ${secondsInto(recording, model)}`, frame])))
      return;
    last = frame;
  }
}

async function play(recording: Recording) {
  const models = modelsOf(recording);
  const last = models.length - 1;
  const at = (index: number) => models[index] as Model;
  let [position, playing] = [0, true];
  let timer: Timer | undefined;

  function show(index: number) {
    clearTimeout(timer);
    position = index;
    const model = at(position);
    const { columns, rows } = terminalSize();
    const state = position === last ? "end" : playing ? "playing" : "paused";
    const cutOff = model.size.columns > columns || model.size.rows > rows;
    const keys = cutOff ? `needs ${model.size.columns}x${model.size.rows}  q quit` : "Space pause  ← → step  q quit";
    const bar = span(` Replay ${secondsInto(recording, model)}, ${state}   ${keys}`.padEnd(columns), "selected");
    terminal.draw([...ofHeight(view(model), rows - 1), filled([bar], columns)]);
    if (state === "playing")
      timer = setTimeout(
        () => show(position + 1),
        Math.max(0, Math.min(at(position + 1).now - model.now, longestPauseMs)),
      );
  }

  function step(by: number) {
    const frame = frameOf(at(position));
    let index = position;
    while (models[index + by] && frameOf(at(index)) === frame) index += by;
    playing = false;
    show(index);
  }

  using terminal = new Terminal({
    onResize: () => show(position),
    onKey(key) {
      if (key === "q" || key === "escape") terminal.quit();
      if (key === "left" || key === "right") step(key === "left" ? -1 : 1);
      if (key === "g" || key === "home") show(0);
      if (key === "G" || key === "end") show(last);
      if (key !== " ") return;
      playing = !playing;
      show(position);
    },
  });
  show(0);
  return await terminal.ended.finally(() => clearTimeout(timer));
}

export async function replay(path: string) {
  const text = await Bun.file(path)
    .text()
    .catch((error) => {
      throw new Failure(`Cannot read ${path}: ${error.code === "ENOENT" ? "there is no such file." : error.message}`);
    });
  const recording = parseRecording(text, path);
  const signal = await (hasTerminal() ? play(recording) : print(recording));
  if (recording.cut) say(`The last line of ${path} is cut short or damaged, so the replay ends before it.`);
  exitBy(signal ?? undefined);
}
