import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { LiveScreen } from "../live/live-screen.tsx";
import { oneRoom } from "../live/subjects.ts";
import { useLive } from "../live/use-live.ts";
import { FirstTab } from "../parts/first-tab.tsx";
import { ShowMore } from "../parts/notice.tsx";
import { RoomSummary } from "../parts/room-summary.tsx";
import { TabList } from "../parts/tabs.tsx";
import { Link, roomsUrl, useTitle } from "../router.tsx";

type Props = {
  room: string;
  /** For a page that is itself a tab of the room: its id, and what to show above the tabs. */
  own?: { id: string | undefined; panel: ComponentChildren };
};

export function Room({ room, own }: Props) {
  const [pageCount, setPageCount] = useState(1);
  const live = useLive(useMemo(() => oneRoom(room, pageCount), [room, pageCount]));
  useTitle(room);

  const heading = (
    <>
      <p class="eyebrow">
        <Link href={roomsUrl}>Rooms</Link> /
      </p>
      <h1>{room}</h1>
    </>
  );
  return (
    <LiveScreen live={live} heading={heading} lead={own?.panel}>
      {({ view, tabs, gone, more }) => (
        <>
          <RoomSummary view={view} />
          {tabs.length === 0 && !own && <FirstTab title="No tab is in this room" room={room} />}
          <TabList title="Live tabs" tabs={tabs} ownId={own?.id} />
          <TabList title="Gone tabs" tabs={gone} ownId={own?.id} />
          {more && <ShowMore onClick={() => setPageCount(pageCount + 1)} />}
        </>
      )}
    </LiveScreen>
  );
}
