// Why an action could only be refused, so that a screen says so in place of offering it.
import type { Role, TabView } from "@tabwatch/api";
import { isHealthy } from "@tabwatch/protocol/constants";
import { type Intent, mayDo } from "./actions.ts";
import { reasonText } from "./reasons.ts";

/** An old recording of `top` lacks the optional fields. */
type Tab = Pick<TabView, "state" | "cause" | "gone" | "leader" | "ending" | "closesAt"> &
  Partial<Pick<TabView, "mayLead" | "closing" | "awaitingReturn">>;

export const whyNotAs = (role: Role, kind: Intent["kind"]) =>
  mayDo(role, kind) ? undefined : `A key with the role ${role} cannot do that.`;

function whyNotLead({ state, cause, leader, mayLead, awaitingReturn }: Tab) {
  if (leader) return "It leads already.";
  if (mayLead === false) return "Its token does not let it lead.";
  if (!isHealthy(state)) return `It cannot lead now. ${reasonText(state)}`;
  if (cause === "dialog") return "It cannot lead while it shows a dialog.";
  if (awaitingReturn) return "It cannot lead until it has reconnected.";
}

export function whyNot(action: "lead" | "close" | "force" | "restore", tab: Tab) {
  const { gone, state, ending, closing, closesAt } = tab;
  if (gone) return `That tab is gone: ${state}.`;
  // The page may still decline an end that is not forced.
  if (ending && (ending.force || action !== "force")) return "It has already been told to end.";
  if (action === "lead") return whyNotLead(tab);
  if (action === "force" && closing?.force) return "It is already being closed by force.";
  if (action === "restore" && !(closing === undefined ? closesAt : closing)) return "There is no close to undo.";
}
