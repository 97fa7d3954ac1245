// What the lists behind the counts of builds share.
import type { CrashesQuery, CrashView } from "@tabwatch/api";
import { appTitle, expiredNote, pageOf } from "@tabwatch/view-model";
import type { ComponentChildren } from "preact";
import { Link, setFilter } from "../base/router.tsx";
import { loadUrl } from "../base/urls.ts";
import type { Field } from "../components/filters.tsx";
import { Icon } from "../components/icons.tsx";
import { type Column, Table } from "../components/table.tsx";
import { TabId, UntrustedText } from "../components/text.tsx";
import { Empty } from "../live/frame.tsx";
import { RoomLink } from "./events.tsx";

type Load = Pick<CrashView, "room" | "tab" | "load" | "user" | "url" | "app" | "build" | "browser">;

export const prefixField: Field = { name: "prefix", label: "Room or prefix" };
export const loadFields: Field[] = [
  prefixField,
  { name: "user", label: "User" },
  { name: "build", label: "Build" },
  { name: "browser", label: "Browser" },
];
export const loadFilters = ["prefix", "user", "build", "browser", "app", "without", "since", "until", "after"] as const;

export const loadColumns: Column<Load>[] = [
  {
    title: "User and page",
    class: "wide",
    cell: ({ room, tab, load, user, url }) => (
      <Link href={loadUrl(room, tab, load)} class="row-link">
        {(user || url) && <UntrustedText text={`${[user, url && pageOf(url)].filter(Boolean).join(" · ")} `} />}
        <TabId id={tab} />
      </Link>
    ),
  },
  { title: "Room", cell: ({ room }) => <RoomLink room={room} /> },
  { title: "Build", class: "titled", cell: ({ build }) => <UntrustedText class="build" text={build} /> },
  { title: "Browser", cell: ({ browser }) => <UntrustedText text={browser} /> },
];

const lacks = { build: "no build", browser: "an unknown browser", both: "no build and an unknown browser" };

/** The filters that only a link sets. */
export function LinkedFilters({ app, without }: CrashesQuery) {
  const remover = (name: string, text: string) => (
    <button type="button" class="compact" onClick={() => setFilter({ [name]: undefined })}>
      <UntrustedText text={text} /> <Icon name="close" />
    </button>
  );
  return (
    <>
      {app && remover("app", `App: ${appTitle(app)}`)} {without && remover("without", `Only with ${lacks[without]}`)}
      {!app && !without && "Newest first"}
    </>
  );
}

type Props<Row> = { rows: Row[]; columns: Column<Row>[]; expired: number | null; none: ComponentChildren };

export function CountedLoads<Row extends Load>({ rows, columns, expired, none }: Props<Row>) {
  return (
    <>
      {expired ? <Empty>{expiredNote(expired)}</Empty> : rows.length === 0 && <Empty>{none}</Empty>}
      {rows.length > 0 && (
        <Table rows={rows} columns={columns} keyOf={({ room, tab, load }) => `${room} ${tab} ${load}`} />
      )}
    </>
  );
}
