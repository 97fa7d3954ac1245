// Script tags with `data-token`. Turbo and its kind run the body's tags again at each visit, in the same page.

import type { Options, Tab } from "../base/types.ts";
import { connectPage } from "./connect.ts";
import { shared } from "./shared.ts";
import { claimsOf } from "./tokens.ts";

type TagOptions = Options & { token: string };
type Tag = { element: Element; url: Options["url"]; token: string; tab: Tab; renew(token: string): void };

/** The tab that an earlier tag made for this room and user, or else a new one. */
export function connectTag(element: Element, options: TagOptions): Tab {
  const tags = shared("tags", () => new Set<Tag>());
  const { url, token } = options;
  const { room, sub, exp = Infinity } = claimsOf(token);
  let same: Tag | undefined;
  for (const tag of tags) {
    const claims = claimsOf(tag.token);
    const inRoom = tag.url === url && claims.room === room;
    if (inRoom && claims.sub === sub && tag.tab.connection !== "stopped") same = tag;
    // Another user has signed in, or the visit has left that tag's room.
    else if (inRoom || !tag.element.isConnected) {
      tags.delete(tag);
      tag.tab.disconnect();
    }
  }
  if (!same) {
    // The app's own `connect` to the room wins, whenever it comes: it has more options.
    const { tab, renew } = connectPage(options, { owner: element, turn: 0 });
    tags.add({ element, url, token, tab, renew });
    return tab;
  }
  same.element = element;
  // A page that is restored from a cache has an older token.
  if (token !== same.token && exp >= (claimsOf(same.token).exp ?? 0)) {
    same.token = token;
    same.renew(token);
  }
  return same.tab;
}
