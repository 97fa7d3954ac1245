import { extend } from "../../packages/client/src/extras/index.ts";
import type { ToLink } from "../../packages/client/src/messages.ts";
import { createHandlers } from "../../packages/client/src/page/handlers.ts";

/** The SDK's real handlers and command runner, with no page around them. */
export const pageCommands = (post: (message: ToLink) => void) =>
  createHandlers((use) => use(extend), undefined, {
    signal: new AbortController().signal,
    load: () => undefined,
    place: () => "",
    post,
    busy: (_label, work) => work(),
    isUnsaved: () => false,
    fire: () => [],
    beginEnd: () => false,
    finishEnd() {},
  });
