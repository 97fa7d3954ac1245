// What an operator does to a tab. An action is plain data, fixed when it begins, so nothing can redirect it.
import type { CommandView, Role } from "@tabwatch/api";
import { roleAllows } from "@tabwatch/protocol/constants";
import { shortId } from "./format.ts";
import { type NamedTab, tabName } from "./tab-name.ts";

/** `tabName` is how people knew the tab when the action began. */
type Target = { tab: string; tabName?: string };

export type Intent = { room: string } & (
  | (Target & { kind: "run"; name: string; args?: unknown })
  | (Target & { kind: "lead" })
  | (Target & { kind: "close"; force: boolean })
  | (Target & { kind: "restore"; close?: string })
  | { kind: "end"; force: boolean }
);

/** A command or a close is sent under its action's `id`. */
export type Action = Intent & { id: string };

export function nameInAction(tab: NamedTab, maxLength = 60) {
  const { known, short } = tabName(tab, { inRoom: true });
  const letters = [...known];
  const cut = letters.length > maxLength ? `${letters.slice(0, maxLength).join("")}…` : known;
  return cut ? `${cut} · ${short}` : short;
}

export const targetOf = (tab: NamedTab & { room: string }) => ({
  room: tab.room,
  tab: tab.id,
  tabName: nameInAction(tab),
});

export const undoOf = ({ room, tab, tabName, id }: Action & { kind: "close" }): Intent => ({
  kind: "restore",
  room,
  tab,
  tabName,
  close: id,
});

export type Standing = {
  /**
   * `unknown` lasts until the server can say more, if it ever can. `unsent` is one that the server has no
   * record of: carrying the same action out again is safe.
   */
  status: "working" | "unknown" | "unsent" | "done" | "failed";
  text: string;
  command?: CommandView;
  /** The server carries a close or an end on, whether or not anybody follows it. */
  accepted?: boolean;
  /** Set while a `restore` would undo it. */
  closesAt?: string;
};

export const isUnresolved = ({ standing: { status } }: { standing: Standing }) =>
  status !== "done" && status !== "failed";

export const mayDo = (role: Role, kind: Intent["kind"]) => roleAllows(role, kind === "run" ? "caller" : "operator");

/** Whether `restore`, once it is done, has taken back `other`, which is then no longer worth showing. */
export const takesBack = (restore: Intent, other: Action | undefined) =>
  restore.kind === "restore" &&
  other?.kind === "close" &&
  (restore.close ? other.id === restore.close : other.room === restore.room && other.tab === restore.tab);

export function titleOf(intent: Intent) {
  const forced = "force" in intent && intent.force ? ", by force" : "";
  if (intent.kind === "end") return `End every tab of ${intent.room}${forced}`;
  const verbs = { lead: "Give the lead to", close: "Close", restore: "Restore" };
  const verb = intent.kind === "run" ? `Run ${intent.name} in` : verbs[intent.kind];
  return `${verb} ${intent.tabName ?? shortId(intent.tab)} of ${intent.room}${forced}`;
}
