// A tab as people know it. The results are plain text, which may hold anything that a tab said.
import type { EventView, RoomView } from "@tabwatch/api";
import { shortId } from "./format.ts";

/** A `TabView` fits, and so does less of one. */
export type NamedTab = {
  id: string;
  room?: string | null;
  user?: string | null;
  url?: string | null;
  labels?: Record<string, string>;
};

/** A URL's path, or its host for a front page. `scrubUrl` may have made it something that is no URL. */
export function pageOf(url: string) {
  const [, host, path] = /^[a-z][\w+.-]*:\/\/([^/]*)(.*)$/is.exec(url) ?? [];
  if (!path || path === "/") return host || url;
  try {
    return decodeURI(path);
  } catch {
    return path;
  }
}

/**
 * `known` has the screen's name, the user and the page, as far as they are known, and `text` adds the short id.
 * Pass `inRoom` where the room is shown anyway, so that it does not stand in for a `name` label.
 */
export function tabName({ id, room, user, url, labels }: NamedTab, { inRoom = false } = {}) {
  const screen = labels?.name?.trim() || (!inRoom && room) || null;
  const page = labels?.title?.trim() || (url && pageOf(url)) || null;
  const parts = [...new Set([screen, user, page])].filter((part) => !!part);
  const short = shortId(id);
  return { screen, user: user || null, page, short, known: parts.join(" · "), text: [...parts, short].join(" · ") };
}

/** Null if the room has no leader. */
export const leaderName = ({ leader, leaderTab }: Pick<RoomView, "leader" | "leaderTab">) =>
  leader ? tabName({ id: leader, ...leaderTab }, { inRoom: true }) : null;

/** `known` for an event that was read with `expand=tab`, where its room is shown anyway. */
export const knownTabOf = ({ tab, user, url, screen }: EventView) =>
  tabName({ id: tab ?? "", user, url, labels: { name: screen ?? "" } }, { inRoom: true }).known;
