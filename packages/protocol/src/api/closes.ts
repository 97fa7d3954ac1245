// The shapes of closes in the HTTP API.

import { z } from "zod";
import { commandId } from "./commands.ts";
import { endRequest } from "./holds.ts";

export const closeRequest = endRequest.extend({
  /** The same id gives the same close of this tab, and never a second one. */
  id: commandId.optional(),
});

export const restoreRequest = z.strictObject({
  /** The id of the close to take back. A later close then stands. */
  close: commandId.optional(),
});

export const closeView = z.object({
  id: z.string(),
  force: z.boolean(),
  closesAt: z.iso.datetime(),
  /** It can be restored while `pending`. With `ending` the page has been told. The others are final. */
  outcome: z.enum(["pending", "ending", "ended", "gone", "declined", "restored"]),
  /** Why the tab has not ended, for `ending`, `gone` and `declined`. */
  reason: z.string().nullable(),
});
export type CloseView = z.output<typeof closeView>;
