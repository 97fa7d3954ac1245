import type { BuildCounts, BuildsQuery, BuildView, CrashesQuery } from "@tabwatch/api";
import { crashesOf } from "@tabwatch/view-model";
import { api } from "../../base/api.ts";
import { Link, useQuery } from "../../base/router.tsx";
import { crashesUrl } from "../../base/urls.ts";
import { type Field, Filters, Pager } from "../../components/filters.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { percent, Time, UntrustedText } from "../../components/text.tsx";
import { Card, LiveCard, Page } from "../../live/frame.tsx";
import { useRead } from "../../live/use-live.ts";
import { LatestBuild, NoBuilds } from "../../widgets/latest-build.tsx";

export const prefixField: Field = { name: "prefix", label: "Room or prefix" };
const buildsPerPage = 10;

/** A row with no `browser` is the sum of its build. */
type Row = BuildCounts & { build: string | null; browser?: string | null; firstAt?: string };

const rowsOf = (builds: BuildView[]): Row[] =>
  builds.flatMap((view) => [view, ...view.browsers.map((counts) => ({ ...counts, build: view.build }))]);

function Name({ build, browser, firstAt }: Row) {
  if (!firstAt) return <UntrustedText text={browser ?? "Unknown browser"} />;
  return (
    <>
      <UntrustedText class="build" text={build ?? "No build named"} />{" "}
      <span class="small muted">
        since <Time at={firstAt} />
      </span>
    </>
  );
}

function columnsOf(prefix: string | undefined): Column<Row>[] {
  const rate = (title: string, countOf: (row: Row) => number, certainty?: CrashesQuery["certainty"]) => ({
    title,
    class: "number titled",
    cell(row: Row) {
      const count = countOf(row);
      if (count === 0) return <span class="muted">0</span>;
      const text = (
        <>
          {percent(count, row.loads)} <span class="small muted">({count.toLocaleString()})</span>
        </>
      );
      return certainty ? <Link href={crashesUrl({ ...crashesOf(row), prefix, certainty })}>{text}</Link> : text;
    },
  });
  return [
    { title: "Build and browser", class: "wide", cell: (row) => <Name {...row} /> },
    { title: "Loads", class: "number titled", cell: ({ loads }) => loads.toLocaleString() },
    rate("Hung", (row) => row.hungLoads),
    rate("Confirmed crashes", (row) => row.crashedConfirmed, "confirmed"),
    rate("Probable crashes", (row) => row.crashedProbable, "probable"),
    rate("Vanished while hung", (row) => row.vanishedWhileHung),
    rate("Vanished otherwise", (row) => row.vanishedOtherwise),
    rate("Never ready", (row) => row.neverReady),
  ];
}

export function Builds() {
  const query = useQuery<BuildsQuery>("prefix", "after");
  const live = useRead((call) => api.listBuilds({ ...query, limit: buildsPerPage }, call), [query]);
  const builds = live.snapshot?.builds ?? [];
  const allCrashes = (
    <Link href={crashesUrl({ prefix: query.prefix })} class="button">
      All crashes
    </Link>
  );

  return (
    <Page title="Builds" live={live} buttons={allCrashes}>
      <Filters fields={[prefixField]} />
      {!query.after && builds.some(({ build }) => build !== null) && (
        <div class="halves">
          <LiveCard title="Latest build" live={live}>
            {() => <LatestBuild builds={builds} />}
          </LiveCard>
          <Card title="How to read this">
            <ul class="notes muted">
              <li>
                <strong>Confirmed:</strong> the browser said that the page crashed.
              </li>
              <li>
                <strong>Probable:</strong> it dropped a visible, responsive page with no goodbye.
              </li>
              <li>
                <strong>Vanished:</strong> it dropped the page, and a crash is only one explanation.
              </li>
              <li>A new build's loads are young, and may yet hang or crash.</li>
            </ul>
          </Card>
        </div>
      )}
      <LiveCard title="Builds" live={live} aside="Newest first, as shares of their loads">
        {() =>
          builds.length === 0 ? (
            <NoBuilds />
          ) : (
            <Table
              class="builds"
              rows={rowsOf(builds)}
              columns={columnsOf(query.prefix)}
              keyOf={({ build, browser, firstAt }) => JSON.stringify([build, browser, firstAt])}
              attributesOf={({ firstAt }) => ({ class: firstAt ? "sum" : "part" })}
            />
          )
        }
      </LiveCard>
      <Pager next={live.snapshot?.next} />
    </Page>
  );
}
