// How far the end of a room has got. The server answers within moments, and a tab that was told to end may take longer.
import type { Cancellable, Client, RoomEnding } from "@tabwatch/api";
import { nameInAction, type Standing } from "./actions.ts";
import { leftOpenBy, shortId } from "./format.ts";
import { reasonText } from "./reasons.ts";

/** `reason` is the server's, if it gave one. */
type Remaining = { id: string; name?: string; reason?: string };

/** `told` have the order to end, and `open` have not. `gone` went in another way. */
export type EndProgress = { ended: number; gone: number; told: Remaining[]; open: Remaining[] };

const maxListed = 5;
const maxReadAtOnce = 20;

export function progressOf(ending: RoomEnding): EndProgress {
  const open = leftOpenBy(ending);
  const all = Object.entries(ending.reasons).map(([id, reason]) => ({ id, reason }));
  return {
    ended: ending.acknowledged.length,
    gone: 0,
    told: all.filter(({ id }) => !open.includes(id)),
    open: all.filter(({ id }) => open.includes(id)),
  };
}

/** Reads some of the tabs that were told, each in its turn, and the names of those that are listed. */
export async function advance(api: Client, room: string, before: EndProgress, call: Cancellable) {
  const progress = { ...before, told: before.told.slice(maxReadAtOnce), open: [...before.open] };
  for (const { id, reason } of before.told.slice(0, maxReadAtOnce)) {
    const tab = await api.getTab(room, id, call);
    const name = nameInAction(tab);
    if (tab.state === "ended") progress.ended++;
    else if (tab.gone) progress.gone++;
    else if (tab.ending) progress.told.push({ id, name, reason: tab.state === "present" ? reason : tab.state });
    else progress.open.push({ id, name });
  }
  for (const [index, tab] of progress.open.slice(0, maxListed).entries()) {
    // The outcome is known, and does not wait for a name.
    const name = tab.name ?? (await api.getTab(room, tab.id, call).then(nameInAction, () => shortId(tab.id)));
    progress.open[index] = { ...tab, name };
  }
  return progress;
}

function listed(title: string, tabs: Remaining[]) {
  if (tabs.length === 0) return "";
  const named = tabs
    .slice(0, maxListed)
    .map(({ id, name = shortId(id), reason }) => (reason ? `${name}: ${reasonText(reason)}` : `${name}.`));
  const more = tabs.length > maxListed ? ` And ${tabs.length - maxListed} more.` : "";
  return ` ${tabs.length} ${title}. ${named.join(" ")}${more}`;
}

export function endStanding({ ended, gone, told, open }: EndProgress): Standing {
  const counts = `${ended} ended.${gone > 0 ? ` ${gone} gone before ending.` : ""}`;
  const text = `${counts}${listed("told to end, and yet to answer", told)}${listed("still open", open)}`;
  if (told.length > 0) return { status: "working", text, accepted: true };
  return { status: open.length > 0 ? "failed" : "done", text };
}
