// `alert`, `confirm`, `prompt` and "Leave site?" block a page as a hang does, but they wait for a person.
import type { Load } from "../state/load.ts";
import type { Tab } from "../state/model.ts";

export const isInDialog = ({ verdict }: Pick<Tab, "verdict">) => verdict.state === "busy" && verdict.cause === "dialog";

/** Nobody has answered it for `dialogMs`, so the tab is of no use to its room. */
export const isStuckInDialog = (tab: Tab) => isInDialog(tab) && tab.load.dialog?.overdue === true;

/** A beat may count the time of a dialog that has since closed. */
export const lagSinceDialog = ({ dialogClosedAt }: Load, lagMs: number, now: number) =>
  dialogClosedAt === null ? lagMs : Math.min(lagMs, Math.round(now - dialogClosedAt));
