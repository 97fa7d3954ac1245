// A tab's loads, and the verdict of one that is over.
import type { InspectedLoad, TabLoadsPage, TabLoadView, TabView } from "@tabwatch/api";
import { beginningOf, endingOf, isTrouble, loadTitle, pageOf, shownState } from "@tabwatch/view-model";
import { hereWith, Link } from "../../base/router.tsx";
import { loadUrl, tabUrl } from "../../base/urls.ts";
import { Facts } from "../../components/facts.tsx";
import { Pager } from "../../components/filters.tsx";
import { Icon } from "../../components/icons.tsx";
import { StateBadge, toneOf } from "../../components/state.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { Time, UntrustedText } from "../../components/text.tsx";

export const untrusted = (text: string | null | undefined) => text && <UntrustedText text={text} />;

const Ending = ({ load }: { load: TabLoadView }) => (
  <span class="badges">
    {load.state && <StateBadge state={shownState({ ...load, state: load.state })} />}
    {endingOf(load)}
  </span>
);

const columnsFor = (shown: string | undefined): Column<TabLoadView>[] => [
  {
    title: "Load",
    class: "when",
    cell: (load) => (
      <Link href={hereWith({ load: load.current ? undefined : load.id })} class="row-link" current={load.id === shown}>
        {loadTitle(load)}
      </Link>
    ),
  },
  { title: "Began", class: "muted when", cell: ({ loadedAt }) => <Time at={loadedAt} /> },
  { title: "By", class: "titled", cell: ({ navigation }) => <UntrustedText text={beginningOf(navigation)} /> },
  { title: "Page", class: "wide", cell: ({ url }) => <UntrustedText text={url && pageOf(url)} /> },
  { title: "Build", class: "titled", cell: ({ build }) => <UntrustedText class="build" text={build} /> },
  { title: "Outcome", cell: (load) => <Ending load={load} /> },
];

export const Loads = ({ loads, next, shown }: TabLoadsPage & { shown: string | undefined }) => (
  <>
    <Table class="loads" rows={loads} columns={columnsFor(shown)} keyOf={({ id }) => id} />
    <Pager next={next} by="older" words={["Newest", "Newer", "Older"]} />
  </>
);

type NoticeProps = { tab: TabView; loads: TabLoadsPage; past: InspectedLoad | null | undefined };

/** Says that an earlier load is shown, or that one ended badly. */
export function LoadNotice({ tab, loads: { loads }, past }: NoticeProps) {
  if (past !== undefined)
    return (
      <div class="banner info">
        <Icon name="clock" />
        <p>
          <strong>{past ? "This is an earlier load." : "That load is not kept, so the latest is shown."}</strong> The
          tab is now {shownState(tab)}, and actions apply to it as it is now.{" "}
          <Link class="notice-link" href={tabUrl(tab.room, tab.id)}>
            Show the latest load
          </Link>
        </p>
      </div>
    );
  const bad = loads.find(({ current, state }) => !current && state && isTrouble(state));
  if (!bad) return null;
  return (
    <div class="banner warn">
      <Icon name="warning" />
      <p>
        An earlier load ended as {bad.state}{" "}
        {bad.endedAt && (
          <>
            at <Time at={bad.endedAt} />
          </>
        )}
        .{" "}
        <Link class="notice-link" href={loadUrl(tab.room, tab.id, bad.id)}>
          Show its errors and memory
        </Link>
      </p>
    </div>
  );
}

export const PastVerdict = ({ tab, load }: { tab: TabView; load: InspectedLoad }) => (
  <>
    <div class={`verdict ${load.state ? toneOf(load.state) : "quiet"}`}>
      <div class="badges">
        <span class="label">{loadTitle(load)}</span>
        <Ending load={load} />
      </div>
      {load.because && <p>{untrusted(load.because)}</p>}
    </div>
    <Facts class="evidence long" facts={{ User: untrusted(tab.user), Page: untrusted(load.url) }} />
    <Facts
      class="evidence"
      facts={{
        Loaded: <Time at={load.loadedAt} />,
        "Began by": beginningOf(load.navigation),
        Ended: load.endedAt && <Time at={load.endedAt} />,
        Build: untrusted(load.build),
        Browser: untrusted(load.browser),
      }}
    />
    <Facts class="evidence long" facts={{ "Load id": <code>{load.id}</code> }} />
  </>
);
