// A recording is JSON lines: a header, the start, and then each message.
import { appendFileSync, openSync } from "node:fs";
import type { z } from "zod";
import { Failure } from "../base/exit.ts";
import { safeJson } from "../output/text.ts";
import { type Message, message, type Start, start } from "./state/messages.ts";
import type { Model } from "./state/model.ts";
import { isCharacter } from "./update/dialogs.ts";

const format = "tabwatch-top";
const version = 1;
const withheld = "(not recorded)";
/** Tab tokens, API keys and sign-in tickets, wherever a page or a person put one. */
const credentials = /eyJ[\w-]+\.[\w-]+\.[\w-]+|tw_[\w-]{43}|(?<=ticket=)[\w-]{43}/g;

function scrubbed(_name: string, value: unknown) {
  if (typeof value !== "string") return value;
  const ownKey = process.env.TABWATCH_KEY?.trim();
  return (ownKey ? value.replaceAll(ownKey, withheld) : value).replace(credentials, withheld);
}

const masked = (text: string) => "•".repeat([...text].length);

/** The message as it may be kept, given the model that it is about to meet. */
function withoutSecrets(message: Message, { dialog }: Model): Message {
  switch (message.type) {
    case "key":
      return dialog?.kind === "run" && isCharacter(message.key) ? { ...message, key: masked(message.key) } : message;
    case "paste":
      return dialog?.kind === "search" ? message : { ...message, text: masked(message.text) };
    case "standing":
      return message.standing.output ? { ...message, standing: { ...message.standing, output: withheld } } : message;
    case "snapshot": {
      const { snapshot } = message;
      if (!("history" in snapshot && snapshot.history)) return message;
      const history = snapshot.history.map((row) => (row.output ? { ...row, output: withheld } : row));
      return { ...message, snapshot: { ...snapshot, history } };
    }
    case "events": {
      const events = message.events.map((event) =>
        event.kind === "app-event" ? { ...event, detail: event.detail.replace(/ .*/s, ` ${withheld}`) } : event,
      );
      return { ...message, events };
    }
    default:
      return message;
  }
}

export function createRecorder(path: string, first: Start) {
  let file: number;
  const write = (value: object) => {
    try {
      // A file that is there may be another's to read, and may be a recording worth keeping.
      file ??= openSync(path, "wx", 0o600);
      appendFileSync(file, `${safeJson(JSON.parse(JSON.stringify(value, scrubbed)))}\n`);
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      throw new Failure(`Cannot record to ${path}: ${code === "EEXIST" ? "it exists. Name a new file." : message}`);
    }
  };
  write({ format, version });
  write(first);
  return (message: Message, model: Model) => write(withoutSecrets(message, model));
}

export type Recording = { start: Start; messages: Message[]; cut: boolean };

function jsonOf(text = "") {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function parseRecording(text: string, name: string): Recording {
  const [header, ...lines] = text
    .split(/\r\n?|\n/)
    .flatMap((line, index) => (line.trim() ? { number: index + 1, value: jsonOf(line.trim()) } : []));
  if (!header) throw new Failure(`${name} is empty.`);
  if (header.value?.format !== format || typeof header.value.version !== "number")
    throw new Failure(
      `${name} is not a recording: it must be UTF-8, and start as \`tabwatch top --record\` starts it.`,
    );
  if (header.value.version !== version) {
    const theirs = safeJson(header.value.version);
    throw new Failure(
      `${name} is a recording of version ${theirs}, and this program reads version ${version}. Replay it with the release that made it.`,
    );
  }
  const cut = lines.length > 0 && lines.at(-1)?.value === undefined;
  const [first, ...rest] = cut ? lines.slice(0, -1) : lines;
  if (!first) throw new Failure(`${name} ends before its first frame.`);

  function parse<Value>(schema: z.ZodType<Value>, { number, value }: { number: number; value: unknown }) {
    const { data, error } = schema.safeParse(value);
    if (!error) return data;
    const [issue] = error.issues;
    const why = value === undefined ? "it is not JSON" : `${issue?.path.join(".") || "message"}: ${issue?.message}`;
    throw new Failure(`${name} is damaged at line ${number}: ${why}`);
  }
  return { start: parse(start, first), messages: rest.map((line) => parse(message, line)), cut };
}
