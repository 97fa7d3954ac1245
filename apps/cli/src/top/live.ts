// `tabwatch top`. Each input becomes a message, `update` makes the next model from it, and `view` draws that model.
// Both are pure, so a recording of the messages replays exactly. This file connects them to the outside.
//   state/            the messages and the model
//   view/             turns a model into lines of text
//   update/           turns a message and a model into the next model and its effects
//   subscriptions.ts  turns the server's answers into messages, as action-runner.ts does for an operator's actions
//   command-history.ts  reads a tab's commands for those messages
//   terminal.ts       reads keys and writes lines
//   recording.ts      writes and parses the files that replay.ts plays
import { ApiError } from "@tabwatch/api";
import { withTimeout } from "@tabwatch/protocol/constants";
import { isUnresolved, type LiveQuery, titleOf, viewUntil } from "@tabwatch/view-model";
import { connect } from "../base/client.ts";
import { serverTime } from "../output/server-clock.ts";
import { operands } from "../output/shell.ts";
import { say } from "../output/streams.ts";
import { createActionRunner } from "./action-runner.ts";
import { readLayout, saveLayout } from "./layout-file.ts";
import { createRecorder } from "./recording.ts";
import type { Message, Send, Snapshot, Start } from "./state/messages.ts";
import { type Effect, type Model, overviewWatch } from "./state/model.ts";
import { follow, liveQueryOf, overviewQuery } from "./subscriptions.ts";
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
  // The notice of a new server version goes to standard error, so the screen must then be drawn again.
  let redraw = () => {};
  const api = connect(() => redraw());
  const { role, prefix } = await api.getSession();
  // Checks the room now, so that an error is printed before the screen is taken over.
  if (room) await api.listEvents({ room, last: 0 });
  const start: Start = {
    at: serverTime(),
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
      const message = { at: serverTime(), ...unstamped } as Message;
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
  const actionRunner = createActionRunner(api, send, running.signal);

  const subscribe = (watch: number, liveQuery: LiveQuery<Snapshot>, signal: AbortSignal) =>
    follow(api, watch, liveQuery, send, signal).catch((error) => {
      if (error instanceof ApiError && error.status !== 401) send({ type: "refused", watch, why: error.message });
      else terminal.fail(error);
    });

  function perform(effect: Effect) {
    switch (effect.type) {
      case "watch": {
        const { watch, query } = effect;
        visiting.abort();
        visiting = new AbortController();
        const liveQuery = liveQueryOf(api, query);
        if (liveQuery) void subscribe(watch, liveQuery, visiting.signal);
        if (query.screen !== "tab") return;
        const hold = viewUntil(api, role, query.room, query.tab, visiting.signal);
        holds.add(hold);
        return void hold.finally(() => holds.delete(hold));
      }
      case "begin":
        return actionRunner.begin(effect.intent, effect.argumentsText);
      case "resend":
        return actionRunner.resend(effect.id);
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
    void subscribe(overviewWatch, overviewQuery(api, prefix === null), running.signal);
    for (const effect of firstEffects) perform(effect);
    signal = await terminal.ended;
  } finally {
    clearInterval(ticks);
    running.abort();
    visiting.abort();
    terminal[Symbol.dispose]();
    sayUnresolved(model);
    await withTimeout(Promise.all(holds), releaseMs);
  }
  exitBy(signal);
}
