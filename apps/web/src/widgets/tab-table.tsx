import type { TabView } from "@tabwatch/api";
import { causeInWords, crashNote, duration, megabytes, shownState, tabName } from "@tabwatch/view-model";
import { Link } from "../base/router.tsx";
import { roomUrl, tabUrl } from "../base/urls.ts";
import { Icon } from "../components/icons.tsx";
import { LeaderBadge, StateBadge } from "../components/state.tsx";
import { Table } from "../components/table.tsx";
import { TabId, Time, UntrustedText } from "../components/text.tsx";

export const Labels = ({ labels }: Pick<TabView, "labels">) => (
  <>
    {Object.entries(labels).map(([name, value]) => (
      <span class="label" key={name}>
        <UntrustedText class="muted" text={name} /> <UntrustedText text={value} />
      </span>
    ))}
  </>
);

function factsOf({ browser, build, visibility, loads, census, gone, closing }: TabView) {
  return [
    build && `build ${build}`,
    browser,
    !gone && visibility === "hidden" && visibility,
    loads > 1 && `${loads} loads`,
    census?.heapBytes && `heap ${megabytes(census.heapBytes)}${gone ? "" : `, ${duration(census.ageMs)} ago`}`,
    closing && "closing",
  ].filter((fact) => typeof fact === "string");
}

const Evidence = ({ tab }: { tab: TabView }) => (
  <>
    {crashNote(tab) && (
      <span class="badge bad">
        <Icon name="cross" />
        {crashNote(tab)}
      </span>
    )}
    <p>
      <UntrustedText text={tab.because} /> {tab.cause && <span class="label">{causeInWords(tab.cause)}</span>}
    </p>
    <p class="facts small muted">
      {factsOf(tab).map((fact) => (
        <UntrustedText key={fact} text={fact} />
      ))}
      <Labels labels={tab.labels} />
    </p>
  </>
);

/** For a tab that is awaited, `since` is the start of the state that it had before the outage. */
export const Since = ({ tab }: { tab: TabView }) =>
  shownState(tab) === "awaiting" ? "the outage" : <Time at={tab.since} />;

const State = ({ tab }: { tab: TabView }) => (
  <div class="badges">
    <StateBadge state={shownState(tab)} />
    {tab.gone && <span class="label">gone</span>}
  </div>
);

export function TabTable({ tabs, ownId, acrossRooms }: { tabs: TabView[]; ownId?: string; acrossRooms?: boolean }) {
  const name = (tab: TabView) => (
    <>
      <UntrustedText class="known-as" text={tabName(tab, { inRoom: true }).known} />
      <div class="badges unbroken">
        {acrossRooms && (
          <Link href={roomUrl(tab.room)} class="small room-name">
            <UntrustedText text={tab.room} />
          </Link>
        )}
        <Link href={tabUrl(tab.room, tab.id)} class="row-link">
          <TabId id={tab.id} />
        </Link>
        {tab.leader && <LeaderBadge />}
        {tab.id === ownId && <span class="badge info">this tab</span>}
      </div>
    </>
  );
  return (
    <Table
      rows={tabs}
      keyOf={({ room, id }) => `${room} ${id}`}
      attributesOf={({ id }) => ({ "data-tab": id })}
      columns={[
        { title: "State", class: "state", cell: (tab) => <State tab={tab} /> },
        { title: "Tab", class: "name", cell: name },
        { title: "Why", class: "wide", cell: (tab) => <Evidence tab={tab} /> },
        { title: "Since", class: "number muted when", cell: (tab) => <Since tab={tab} /> },
      ]}
    />
  );
}
