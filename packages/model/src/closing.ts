// A close is only a request: the page may decline it, or somebody take it back.
import type { Cancellable, Client, EventKind, TabView } from "@tabwatch/api";
import type { Standing } from "./actions.ts";

export const dueToClose = (closesAt: string): Standing => ({
  status: "working",
  text: "It will be asked to end.",
  closesAt,
});

/** Why the tab's latest close no longer stands, if the journal says that it does not. */
async function whyDropped(api: Client, { room, id: tab }: TabView, call: Cancellable) {
  const [close] = (await api.listEvents({ room, tab, kind: "close-scheduled", last: 1 }, call)).events;
  if (!close) return "No close is pending.";
  const since = async (kind: EventKind) =>
    (await api.listEvents({ room, tab, kind, after: `${close.seq}` }, call)).events;
  if ((await since("close-cancelled")).length > 0) return "Its last close was taken back.";
  const declined = !close.data.force && (await since("end-declined")).find(({ data }) => data.reason === "closed");
  return declined ? `Its last close did not go ahead: ${declined.data.why}.` : undefined;
}

/** Where a close of this tab stands now. */
export async function closeStanding(api: Client, tab: TabView, call: Cancellable): Promise<Standing> {
  if (tab.gone) return { status: "done", text: `It is ${tab.state}.` };
  if (tab.ending) return { status: "working", text: "It has been told to end." };
  // A managed tab is also due to end for want of holders, which is no close.
  const why = tab.closesAt && !tab.managed ? undefined : await whyDropped(api, tab, call);
  if (tab.closesAt && !why) return dueToClose(tab.closesAt);
  return { status: "failed", text: `It is still open. ${why ?? "No close is pending."}` };
}
