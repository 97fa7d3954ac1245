// How a page's handlers are listed. The server refuses a whole list for one bad entry, and the tab would take no command.
import type { HandlerInfo } from "@tabwatch/protocol";
import { maxHandlersBytes, maxJsonDepth, maxTextLength } from "@tabwatch/protocol/constants";
import { toJson } from "../base/builtins.ts";
import { attempt, warn } from "../base/errors.ts";
import type { HandlerOptions } from "../base/types.ts";

/** The frame, its list and the entry. */
const levelsAboveSchema = 3;

const depthOf = (value: unknown): number =>
  value && typeof value === "object" ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

export function describeHandler(name: string, options: HandlerOptions | undefined): HandlerInfo {
  const { description, inputSchema: given } = options ?? {};
  const inputSchema = attempt(() => {
    const copy = JSON.parse(toJson(given));
    return copy.constructor === Object && depthOf(copy) <= maxJsonDepth - levelsAboveSchema ? copy : undefined;
  });
  if (given != null && !inputSchema)
    warn(`the inputSchema of "${name}" is left out: it is no JSON object, or too deep`);
  return {
    name,
    description: typeof description === "string" ? description.slice(0, maxTextLength) : undefined,
    inputSchema,
  };
}

export function withinListLimit(list: HandlerInfo[]) {
  if (toJson(list).length <= maxHandlersBytes) return list;
  warn(`descriptions and schemas are left out: they are over the limit maxHandlersBytes (${maxHandlersBytes})`);
  return list.map(({ name }) => ({ name }));
}
