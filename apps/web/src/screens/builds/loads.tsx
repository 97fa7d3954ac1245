import type { LoadsQuery, LoadView } from "@tabwatch/api";
import { type BuildCountName, buildCountNames } from "@tabwatch/protocol/constants";
import { countTitles, courseOf } from "@tabwatch/view-model";
import { api } from "../../base/api.ts";
import { useQuery } from "../../base/router.tsx";
import { buildsUrl } from "../../base/urls.ts";
import { type Field, Filters, isFiltered, Pager, pageSize } from "../../components/filters.tsx";
import type { Column } from "../../components/table.tsx";
import { Time } from "../../components/text.tsx";
import { LiveCard, Page } from "../../live/frame.tsx";
import { useRead } from "../../live/use-live.ts";
import { CountedLoads, LinkedFilters, loadColumns, loadFields, loadFilters } from "../../widgets/counted-loads.tsx";

const columns: Column<LoadView>[] = [
  ...loadColumns,
  { title: "What happened", cell: courseOf },
  { title: "Loaded", class: "number muted when", cell: ({ at }) => <Time at={at} /> },
];

const countField: Field = {
  name: "count",
  label: "Outcome",
  options: buildCountNames,
  words: (name) => (name === "loads" ? "All loads" : countTitles[name as BuildCountName]),
};

export function Loads() {
  const query = useQuery<LoadsQuery>(...loadFilters, "count");
  const live = useRead((call) => api.listLoads({ ...query, limit: pageSize }, call), [query]);
  const none = isFiltered(query) ? "No load matches." : "No page has loaded yet.";
  return (
    <Page title="Loads" trail={[["Builds", buildsUrl]]} live={live}>
      <Filters fields={[...loadFields, { ...countField, chosen: query.count ?? "loads" }]} timeRange />
      <LiveCard title="Loads" live={live} aside={<LinkedFilters {...query} />}>
        {({ loads, expired }) => <CountedLoads rows={loads} columns={columns} expired={expired} none={none} />}
      </LiveCard>
      <Pager next={live.snapshot?.next} />
    </Page>
  );
}
