// How long a tab has been waited for. It is stored, so that the next writer does not start the wait again.
import type { Tab, Wait } from "./model.ts";

export const noWait: Wait = { lostAt: null, unheardAt: null };

export function unheardSince({ load, unheardAt }: Tab) {
  const newsAt = Math.max(load.arrivedAt, load.heardAt ?? -Infinity, load.departure?.at ?? -Infinity);
  return unheardAt !== null && newsAt < unheardAt ? unheardAt : null;
}

export const waitOf = (tab: Tab): Wait =>
  tab.socket || tab.verdict.gone ? noWait : { lostAt: tab.load.lost?.at ?? null, unheardAt: unheardSince(tab) };
