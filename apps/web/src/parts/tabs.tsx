import type { TabView } from "@tabwatch/api";
import { LeaderBadge, StateBadge } from "./state.tsx";
import { duration, TabId, Time } from "./text.tsx";

function factsOf({ user, browser, build, visibility, loads, census, gone }: TabView): string[] {
  const heap = census?.heapBytes;
  return [
    user && `user ${user}`,
    browser,
    build && `build ${build}`,
    !gone && visibility,
    loads > 1 && `${loads} loads`,
    census && heap && `heap ${Math.round(heap / 2 ** 20)} MB, ${duration(census.ageMs)} ago`,
  ].filter((fact) => typeof fact === "string");
}

function Tab({ tab, own }: { tab: TabView; own: boolean }) {
  return (
    <li class="tab" data-tab={tab.id}>
      <div class="verdict">
        <StateBadge state={tab.state} />
        <span class="small muted">
          since <Time at={tab.since} />
        </span>
      </div>
      <div class="about">
        <div class="badges">
          <h3>
            <TabId id={tab.id} />
          </h3>
          {tab.leader && <LeaderBadge />}
          {own && <span class="badge info">this tab</span>}
          {Object.entries(tab.labels).map(([name, value]) => (
            <span class="label" key={name}>
              <bdi class="muted">{name}</bdi> <bdi>{value}</bdi>
            </span>
          ))}
        </div>
        <p class="because">
          {tab.because} {tab.cause && <span class="label">{tab.cause}</span>}
        </p>
        <p class="facts small muted">
          {[...factsOf(tab), tab.url].map((fact) => fact && <bdi key={fact}>{fact}</bdi>)}
        </p>
      </div>
    </li>
  );
}

export function TabList({ title, tabs, ownId }: { title: string; tabs: TabView[]; ownId?: string }) {
  if (tabs.length === 0) return null;
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <ul class="rows">
        {tabs.map((tab) => (
          <Tab key={tab.id} tab={tab} own={tab.id === ownId} />
        ))}
      </ul>
    </section>
  );
}
