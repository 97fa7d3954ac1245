import { totalOf, watchedTabs } from "@tabwatch/view-model";
import { api } from "../../base/api.ts";
import { hereWith } from "../../base/router.tsx";
import { isFiltered, Pager, pageSize } from "../../components/filters.tsx";
import { Counts } from "../../components/state.tsx";
import { LiveCard, Page } from "../../live/frame.tsx";
import { useLive } from "../../live/use-live.ts";
import { useSession } from "../../session/use-session.ts";
import { FirstTab } from "../../widgets/first-tab.tsx";
import { goneIn, NoMatch, TabFilters, useTabsQuery } from "../../widgets/tab-filters.tsx";
import { TabTable } from "../../widgets/tab-table.tsx";

export function Tabs() {
  const { prefix } = useSession();
  const query = useTabsQuery();
  const live = useLive(watchedTabs(api, { ...query, limit: pageSize }), [query]);
  const { tabs, next } = live.snapshot ?? {};
  const byState = live.snapshot && totalOf(live.snapshot.counts) > 0 && (
    <Counts of={live.snapshot} hrefOf={(counted) => hereWith({ ...counted, gone: goneIn(query), after: undefined })} />
  );

  return (
    <Page title="Tabs" live={live}>
      <TabFilters query={query} />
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
