import type { RoomsQuery, RoomView } from "@tabwatch/api";
import { openStates, totalOf, watchedRooms } from "@tabwatch/view-model";
import { api } from "../../base/api.ts";
import { Link, useQuery } from "../../base/router.tsx";
import { roomUrl, tabsUrl } from "../../base/urls.ts";
import { Filters, isFiltered, Pager, pageSize } from "../../components/filters.tsx";
import { Counts } from "../../components/state.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { UntrustedText } from "../../components/text.tsx";
import { Empty, LiveCard, Page } from "../../live/frame.tsx";
import { useLive } from "../../live/use-live.ts";
import { useSession } from "../../session/use-session.ts";
import { FirstTab } from "../../widgets/first-tab.tsx";
import { Missing } from "../../widgets/missing.tsx";
import { LeaderLink } from "../../widgets/tab-link.tsx";

const columns: Column<RoomView>[] = [
  {
    title: "Room",
    class: "subject",
    cell: ({ room }) => (
      <Link href={roomUrl(room)} class="row-link">
        <UntrustedText text={room} />
      </Link>
    ),
  },
  {
    title: "Open tabs",
    class: "wide",
    cell: (view) => (
      <div class="badges">
        <Counts of={view} hrefOf={(counted) => tabsUrl({ room: view.room, ...counted, gone: false })} />
        <Missing view={view} />
      </div>
    ),
  },
  {
    title: "Leader",
    class: "titled",
    cell: (view) => <LeaderLink view={view} />,
  },
  { title: "Term", class: "number titled", cell: ({ term }) => term },
  { title: "Holders", class: "number titled", cell: ({ holders }) => holders.length },
];

export function Rooms() {
  const { prefix } = useSession();
  const query = useQuery<RoomsQuery>("search", "state", "after");
  const live = useLive(watchedRooms(api, { ...query, limit: pageSize }), [query]);
  const { rooms, next } = live.snapshot ?? {};
  const deserted = !isFiltered(query) && !next && rooms?.every(({ counts }) => totalOf(counts) === 0);

  return (
    <Page title="Rooms" live={live}>
      <Filters
        fields={[
          { name: "search", label: "Search", hint: "Search rooms" },
          { name: "state", label: "State", options: openStates },
        ]}
      />
      {deserted && <FirstTab title="No tab is connected" room={prefix ?? "dev"} />}
      <LiveCard title="Rooms" live={live}>
        {({ rooms }) =>
          rooms.length > 0 ? (
            <Table rows={rooms} columns={columns} keyOf={({ room }) => room} />
          ) : (
            <Empty>{isFiltered(query) ? "No room matches." : "A room appears when its first tab connects."}</Empty>
          )
        }
      </LiveCard>
      <Pager next={next} />
    </Page>
  );
}
