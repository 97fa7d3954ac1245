import type { CrashesQuery, CrashView } from "@tabwatch/api";
import { megabytes } from "@tabwatch/view-model";
import { api } from "../../base/api.ts";
import { Link, setFilter, useQuery } from "../../base/router.tsx";
import { buildsUrl, tabUrl } from "../../base/urls.ts";
import { Filters, isFiltered, Pager, pageSize } from "../../components/filters.tsx";
import { Icon } from "../../components/icons.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { TabId, Time, UntrustedText } from "../../components/text.tsx";
import { Empty, LiveCard, Page } from "../../live/frame.tsx";
import { useRead } from "../../live/use-live.ts";
import { RoomLink } from "../../widgets/events.tsx";
import { prefixField } from "../builds/builds.tsx";

function lastHeap({ census }: CrashView) {
  const heaps = census.flatMap(({ heapBytes }) => (heapBytes === undefined ? [] : megabytes(heapBytes)));
  return heaps.length === 0 ? null : [...new Set([heaps[0], heaps.at(-1)])].join(" → ");
}

const columns: Column<CrashView>[] = [
  {
    title: "Cause",
    class: "state",
    cell: ({ cause }) => (
      <span class="badge bad">
        <Icon name={cause === "probable" ? "question" : "cross"} />
        {cause}
      </span>
    ),
  },
  {
    title: "Tab",
    cell: ({ room, tab }) => (
      <Link href={tabUrl(room, tab)} class="row-link">
        <TabId id={tab} />
      </Link>
    ),
  },
  { title: "Room", cell: ({ room }) => <RoomLink room={room} /> },
  { title: "Build", class: "titled", cell: ({ build }) => <UntrustedText class="build" text={build} /> },
  { title: "Browser", cell: ({ browser }) => <UntrustedText text={browser} /> },
  { title: "Page", class: "wide muted", cell: ({ url }) => <UntrustedText text={url} /> },
  { title: "Last heap", class: "number titled", cell: (crash) => <UntrustedText text={lastHeap(crash)} /> },
  { title: "Time", class: "number muted when", cell: ({ at }) => <Time at={at} /> },
];

const lacks = { build: "no build", browser: "an unknown browser", both: "no build and an unknown browser" };

export function Crashes() {
  const query = useQuery<CrashesQuery>("build", "browser", "without", "certainty", "prefix", "after");
  const live = useRead((call) => api.listCrashes({ ...query, limit: pageSize }, call), [query], { everyMs: 5000 });
  const lacking = query.without && (
    <button type="button" class="compact" onClick={() => setFilter({ without: undefined })}>
      Only with {lacks[query.without]} <Icon name="close" />
    </button>
  );
  return (
    <Page title="Crashes" trail={[["Builds", buildsUrl]]} live={live}>
      <Filters
        fields={[
          prefixField,
          { name: "build", label: "Build" },
          { name: "browser", label: "Browser" },
          { name: "certainty", label: "Certainty", options: ["confirmed", "probable"] },
        ]}
      />
      <LiveCard title="Crashes" live={live} aside={lacking || "Newest first"}>
        {({ crashes }) =>
          crashes.length > 0 ? (
            <Table rows={crashes} columns={columns} keyOf={({ room, load }) => `${room} ${load}`} />
          ) : (
            <Empty>{isFiltered(query) ? "No crash matches." : "No tab has crashed."}</Empty>
          )
        }
      </LiveCard>
      <Pager next={live.snapshot?.next} />
    </Page>
  );
}
