// The filters of a list of tabs. They always show whether it covers open tabs, gone ones or both.
import type { TabsQuery } from "@tabwatch/api";
import { isSearch, statesWorstFirst } from "@tabwatch/view-model";
import { useMemo } from "preact/hooks";
import { useQuery } from "../base/router.tsx";
import { type Field, Filters } from "../components/filters.tsx";
import { Empty } from "../live/frame.tsx";

const everywhere = ["search", "user", "label", "build", "room", "state", "gone", "awaiting", "after"];

/** Anything else is passed on, for the server to refuse. */
const flagOf = (text?: string) => (({ true: true, false: false }) as Record<string, boolean>)[text ?? ""] ?? text;

/** The address may also say `gone=any`. A room lists its gone tabs anyway. */
export function useTabsQuery({ inRoom = false } = {}) {
  // In a room, `since` and `until` are the timeline's window, which must hide no tab from the list.
  const given = useQuery<Record<string, string | undefined>>(...everywhere, ...(inRoom ? [] : ["since", "until"]));
  return useMemo(() => {
    const both = given.gone === "any";
    const state = given.state ?? (both && !inRoom ? "any" : undefined);
    return { ...given, state, gone: both ? undefined : flagOf(given.gone), awaiting: flagOf(given.awaiting) };
  }, [given]) as TabsQuery;
}

/** Undefined where the list has both. */
export const goneIn = (query: TabsQuery, inRoom = false) =>
  query.gone ?? (inRoom || query.state || isSearch(query) ? undefined : false);

const choice = (name: string, label: string, words: Record<string, string>): Field => ({
  name,
  label,
  options: Object.keys(words),
  words: (option) => words[option] ?? option,
});

export function TabFilters({ query, inRoom }: { query: TabsQuery; inRoom?: boolean }) {
  const fields: Field[] = [
    { name: "search", label: "Search", hint: "Search user, page, room, id…" },
    { name: "state", label: "State", options: statesWorstFirst },
    {
      ...choice("gone", "Open or gone", { false: "Open", true: "Gone", any: "Open and gone" }),
      chosen: `${goneIn(query, inRoom) ?? "any"}`,
    },
    { name: "user", label: "User" },
    { name: "label", label: "Label", hint: "Label=value" },
    { name: "build", label: "Build" },
  ];
  // Only a count's link sets these.
  if (query.room && !inRoom) fields.push({ name: "room", label: "Room" });
  if (query.awaiting !== undefined)
    fields.push(choice("awaiting", "Tab", { true: "Not heard since the restart", false: "Heard since the restart" }));
  return <Filters fields={fields} timeRange={Boolean(query.since || query.until)} />;
}

export const NoMatch = ({ query: { gone } }: { query: TabsQuery }) => (
  <Empty>{gone === undefined ? "No tab matches." : `No ${gone ? "gone" : "open"} tab matches.`}</Empty>
);
