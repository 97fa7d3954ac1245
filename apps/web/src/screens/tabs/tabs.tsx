import type { TabsQuery } from "@tabwatch/api";
import { statesWorstFirst, totalOf, watchedTabs } from "@tabwatch/view-model";
import { api } from "../../base/api.ts";
import { hereWith, useQuery } from "../../base/router.tsx";
import { type Field, Filters, isFiltered, Pager, pageSize } from "../../components/filters.tsx";
import { Counts } from "../../components/state.tsx";
import { Empty, LiveCard, Page } from "../../live/frame.tsx";
import { useLive } from "../../live/use-live.ts";
import { useSession } from "../../session/use-session.ts";
import { FirstTab } from "../../widgets/first-tab.tsx";
import { TabTable } from "../../widgets/tab-table.tsx";

export const tabFields: Field[] = [
  { name: "search", label: "Search", hint: "Search id, room, user, URL…" },
  { name: "state", label: "State", options: statesWorstFirst },
  { name: "user", label: "User" },
  { name: "label", label: "Label", hint: "Label=value" },
  { name: "build", label: "Build" },
];

export const useTabsQuery = () => useQuery<TabsQuery>("search", "state", "user", "label", "build", "after");

export const NoMatch = ({ query }: { query: TabsQuery }) => (
  <Empty>{query.state ? "No tab matches." : "No open tab matches. To find one that is gone, choose its state."}</Empty>
);

export function Tabs() {
  const { prefix } = useSession();
  const query = useTabsQuery();
  const live = useLive(watchedTabs(api, { ...query, limit: pageSize }), [query]);
  const { tabs, next } = live.snapshot ?? {};
  const byState = live.snapshot && totalOf(live.snapshot.counts) > 0 && (
    <Counts of={live.snapshot} hrefOf={(state) => hereWith({ state, after: undefined })} />
  );

  return (
    <Page title="Tabs" live={live}>
      <Filters fields={tabFields} />
      {tabs?.length === 0 && !isFiltered(query) ? (
        <FirstTab title="No tab is connected" room={prefix ?? "dev"} />
      ) : (
        <LiveCard title="Tabs" live={live} aside={byState}>
          {({ tabs }) => (tabs.length > 0 ? <TabTable tabs={tabs} acrossRooms /> : <NoMatch query={query} />)}
        </LiveCard>
      )}
      <Pager next={next} />
    </Page>
  );
}
