import type { RoomView } from "@tabwatch/api";
import { useMemo, useState } from "preact/hooks";
import { LiveScreen } from "../live/live-screen.tsx";
import { allRooms } from "../live/subjects.ts";
import { useLive } from "../live/use-live.ts";
import { FirstTab } from "../parts/first-tab.tsx";
import { Icon } from "../parts/icons.tsx";
import { ShowMore } from "../parts/notice.tsx";
import { Counts, liveTabCount } from "../parts/state.tsx";
import { TabId } from "../parts/text.tsx";
import { Link, roomUrl, useTitle } from "../router.tsx";
import { useSession } from "../session/use-session.ts";

const RoomRow = ({ view }: { view: RoomView }) => (
  <li>
    <Link href={roomUrl(view.room)} class="room">
      <div>
        <h3>{view.room}</h3>
        <span class="small muted">
          {view.leader ? (
            <>
              Led by <TabId id={view.leader} />
            </>
          ) : (
            "No leader"
          )}
          , term {view.term}
        </span>
      </div>
      <Counts counts={view.counts} />
      <Icon name="chevron" />
    </Link>
  </li>
);

export function Rooms() {
  const { prefix } = useSession();
  const [pageCount, setPageCount] = useState(1);
  const live = useLive(useMemo(() => allRooms(pageCount), [pageCount]));
  useTitle("Rooms");

  const heading = (
    <>
      <p class="eyebrow">Overview</p>
      <h1>Rooms</h1>
    </>
  );
  return (
    <LiveScreen live={live} heading={heading} acrossRooms>
      {({ rooms, more }) => (
        <>
          {!more && !rooms.some(liveTabCount) && <FirstTab title="No tab is connected" room={prefix ?? "dev"} />}
          {rooms.length > 0 && (
            <section class="card" aria-label="Rooms">
              <h2>{rooms.length === 1 ? "1 room" : `${more ? "The first " : ""}${rooms.length} rooms`}</h2>
              <ul class="rows">
                {rooms.map((view) => (
                  <RoomRow key={view.room} view={view} />
                ))}
              </ul>
            </section>
          )}
          {more && <ShowMore onClick={() => setPageCount(pageCount + 1)} />}
        </>
      )}
    </LiveScreen>
  );
}
