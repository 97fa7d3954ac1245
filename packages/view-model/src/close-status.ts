// A close is only a request: the page may decline it, or somebody take it back.
import type { Cancellable, Client, EventKind, TabState, TabView } from "@tabwatch/api";
import type { Standing } from "./actions.ts";

export const dueToClose = (closesAt: string): Standing => ({
  status: "working",
  text: "It will be asked to end.",
  closesAt,
});

const stillOpen = (why = "No close is pending."): Standing => ({ status: "failed", text: `It is still open. ${why}` });

/** `accepted` means that the server took this close. The tab's latest close then cannot be an earlier one. */
type Call = Cancellable & { accepted?: boolean };

/** What became of the tab's latest close, if the journal says that it no longer stands. */
async function outcomeOf(api: Client, { room, id: tab, load }: TabView, call: Call): Promise<Standing | undefined> {
  const [close] = (await api.listEvents({ room, tab, kind: "close-scheduled", last: 1 }, call)).events;
  if (!close) return stillOpen();
  const since = async (kind: EventKind, state?: TabState) =>
    (await api.listEvents({ room, tab, kind, state, after: `${close.seq}` }, call)).events;
  if ((await since("close-cancelled")).length > 0) return stillOpen("Its last close was taken back.");
  const declined = !close.data.force && (await since("end-declined")).find(({ data }) => data.reason === "closed");
  if (declined) return stillOpen(`Its last close did not go ahead: ${declined.data.why}.`);
  // The end of the load that was read is only newer than that read.
  if (!(await since("tab-state", "ended")).some(({ data }) => data.load !== load)) return undefined;
  return call.accepted
    ? { status: "done", text: "It ended, and has been loaded again." }
    : { status: "unknown", text: "It ended and has been loaded again, but that may have been an earlier close." };
}

/** Where a close of this tab stands now. */
export async function closeStanding(api: Client, tab: TabView, call: Call): Promise<Standing> {
  if (tab.gone) return { status: "done", text: `It is ${tab.state}.` };
  if (tab.ending) return { status: "working", text: "It has been told to end." };
  // A managed tab is also due to end for want of holders, which is no close.
  const outcome = tab.closesAt && !tab.managed ? undefined : await outcomeOf(api, tab, call);
  return outcome ?? (tab.closesAt ? dueToClose(tab.closesAt) : stillOpen());
}
