// The shell around `update` and `view`: the clock, the terminal and the server.
import { ApiError } from "@tabwatch/api";
import { isUnresolved, type Subject, titleOf, viewUntil } from "@tabwatch/view-model";
import { connect } from "../base/client.ts";
import { operands } from "../output/shell.ts";
import { say } from "../output/streams.ts";
import { createActor } from "./action-runner.ts";
import { readLayout, saveLayout } from "./layout-file.ts";
import { createRecorder } from "./recording.ts";
import type { Message, Send, Snapshot, Start } from "./state/messages.ts";
import { type Effect, type Model, overviewWatch } from "./state/model.ts";
import { follow, overviewSubject, subjectOf } from "./subscriptions.ts";
import { exitBy, Terminal, terminalSize } from "./terminal.ts";
import { init, update } from "./update/update.ts";
import { view } from "./view/view.ts";

const tickMs = 500;
/** A hold that is not released by then is left to its TTL. */
const releaseMs = 1000;

function sayUnresolved({ activities }: Model) {
  for (const { action } of activities.filter(isUnresolved)) {
    const read =
      action.kind === "run" ? `command ${operands(action.room, action.id)}` : `tabs ${operands(action.room)}`;
    say(`${titleOf(action)}: the outcome is not known. See: tabwatch ${read}`);
  }
}

export async function runTop(room: string | undefined, recordTo: string | undefined) {
  // A deploy to another version is told on standard error, over the screen.
  let redraw = () => {};
  const api = connect(() => redraw());
  const { role, prefix } = await api.getSession();
  // A name that the server turns down is best said before the screen is taken.
  if (room) await api.listEvents({ room, last: 0 });
  const start: Start = {
    at: Date.now(),
    type: "start",
    size: terminalSize(),
    layout: readLayout(),
    host: new URL(api.url).host,
    role,
    room,
    utcOffsetMinutes: -new Date().getTimezoneOffset(),
  };
  const record = recordTo === undefined ? undefined : createRecorder(recordTo, start);
  let [model, ...firstEffects] = init(start);
  const running = new AbortController();
  let visiting = new AbortController();
  const holds = new Set<Promise<void>>();

  const send: Send = (unstamped) => {
    if (running.signal.aborted) return;
    try {
      const message = { at: Date.now(), ...unstamped } as Message;
      // A tick only moves the clock, as every message does, so one that changes no line is not worth keeping.
      if (message.type !== "tick") record?.(message, model);
      const [next, ...effects] = update(message, model);
      model = next;
      if (terminal.draw(view(model)) && message.type === "tick") record?.(message, model);
      for (const effect of effects) perform(effect);
    } catch (error) {
      terminal.fail(error);
    }
  };
  const actor = createActor(api, send, running.signal);

  const keepWatching = (watch: number, subject: Subject<Snapshot>, signal: AbortSignal) =>
    follow(api, watch, subject, send, signal).catch((error) => {
      if (error instanceof ApiError && error.status !== 401) send({ type: "refused", watch, why: error.message });
      else terminal.fail(error);
    });

  function perform(effect: Effect) {
    switch (effect.type) {
      case "watch": {
        const { watch, query } = effect;
        visiting.abort();
        visiting = new AbortController();
        const subject = subjectOf(api, query);
        if (subject) void keepWatching(watch, subject, visiting.signal);
        if (query.screen !== "tab") return;
        const hold = viewUntil(api, role, query.room, query.tab, visiting.signal);
        holds.add(hold);
        return void hold.finally(() => holds.delete(hold));
      }
      case "begin":
        return actor.begin(effect.intent, effect.argumentsText);
      case "resend":
        return actor.resend(effect.id);
      case "save-layout":
        return saveLayout(effect.layout);
      case "quit":
        return terminal.quit();
    }
  }

  const terminal = new Terminal({
    onKey: (key) => send({ type: "key", key }),
    onPaste: (text) => send({ type: "paste", text }),
    onResize: () => send({ type: "resize", size: terminalSize() }),
  });
  redraw = () => terminal.redraw();
  const ticks = setInterval(() => send({ type: "tick" }), tickMs);
  let signal: NodeJS.Signals | undefined;
  try {
    terminal.draw(view(model));
    void keepWatching(overviewWatch, overviewSubject(api, prefix === null), running.signal);
    for (const effect of firstEffects) perform(effect);
    signal = await terminal.ended;
  } finally {
    clearInterval(ticks);
    running.abort();
    visiting.abort();
    terminal[Symbol.dispose]();
    sayUnresolved(model);
    await Promise.race([Promise.all(holds), Bun.sleep(releaseMs)]);
  }
  exitBy(signal);
}
