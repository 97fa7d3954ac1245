import { createClient } from "@tabwatch/api";
import { version } from "../../../../package.json";
import { noteServerDate } from "../output/server-clock.ts";
import { say } from "../output/streams.ts";
import { Failure } from "./exit.ts";

/** The client for TABWATCH_URL and TABWATCH_KEY, or else for the local server. It writes to standard error only. */
export function connect(onVersion?: (version: string) => void) {
  try {
    return createClient({
      onDate: noteServerDate,
      onVersion(theirs) {
        if (theirs !== version) say(`The server is version ${theirs}, and this program is ${version}.`);
        onVersion?.(theirs);
      },
    });
  } catch (error) {
    throw new Failure((error as Error).message.replace(/^key /, "TABWATCH_KEY "));
  }
}
