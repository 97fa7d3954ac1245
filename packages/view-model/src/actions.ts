// What an operator does to a tab. An action is plain data, fixed when it begins, so nothing can redirect it.
import type { CommandView, Role, RoomEnding } from "@tabwatch/api";
import { roleAllows } from "@tabwatch/protocol/constants";
import { shortId } from "./format.ts";

export type Intent = { room: string } & (
  | { kind: "run"; tab: string; name: string; args?: unknown }
  | { kind: "lead" | "restore"; tab: string }
  | { kind: "close"; tab: string; force: boolean }
  | { kind: "end"; force: boolean }
);

/** A command is sent under its action's `id`. */
export type Action = Intent & { id: string };

export type Standing = {
  /**
   * `unknown` lasts until the server can say more, if it ever can. `unsent` is a command that the server has no
   * record of: carrying the same action out again is safe.
   */
  status: "working" | "unknown" | "unsent" | "done" | "failed";
  text: string;
  command?: CommandView;
  ending?: RoomEnding;
  /** Set while a `restore` would undo it. */
  closesAt?: string;
};

export const isUnresolved = ({ standing: { status } }: { standing: Standing }) =>
  status !== "done" && status !== "failed";

export const mayDo = (role: Role, kind: Intent["kind"]) => roleAllows(role, kind === "run" ? "caller" : "operator");

/** Whether `restore`, once it is done, has taken back `other`, which is then no longer worth showing. */
export const takesBack = (restore: Intent, other: Intent | undefined) =>
  restore.kind === "restore" && other?.kind === "close" && other.room === restore.room && other.tab === restore.tab;

export function titleOf(intent: Intent) {
  const forced = "force" in intent && intent.force ? ", by force" : "";
  if (intent.kind === "end") return `End every tab of ${intent.room}${forced}`;
  const verbs = { lead: "Give the lead to", close: "Close", restore: "Restore" };
  const verb = intent.kind === "run" ? `Run ${intent.name} in` : verbs[intent.kind];
  return `${verb} ${shortId(intent.tab)} of ${intent.room}${forced}`;
}
