// What is being erased, and what has been.

import { prefixCovers } from "@tabwatch/protocol";
import type { CommandFacts, TabFacts } from "./model.ts";

export type ErasureTarget = { user: string; prefix: string | null } | { room: string };

/** What is left of a tab, a command or a room once it has been erased. */
export type Tombstone = { kind: "tab" | "command" | "room"; room: string; id: string; term?: number; leases?: number };

/** What a request is about. */
export type Subject = { room: string; user?: string | null | undefined; tabs?: string[] | undefined };

export const tombstoneKey = (kind: Tombstone["kind"], room: string, id = "") => `${kind} ${room} ${id}`;

/** An erasure that is under way. */
export class Erasure {
  /** The keys of the tabs and commands found so far, which may have no tombstone yet. */
  readonly found = new Set<string>();

  constructor(readonly target: ErasureTarget) {}

  hasTab(room: string, id: string) {
    return this.found.has(tombstoneKey("tab", room, id));
  }

  covers({ room, user, tabs }: Subject) {
    const { target } = this;
    if ("room" in target) return room === target.room;
    return (user === target.user && prefixCovers(target.prefix, room)) || !!tabs?.some((id) => this.hasTab(room, id));
  }

  claimsTab({ room, id, grant }: Pick<TabFacts, "room" | "id" | "grant">) {
    const claimed = this.covers({ room, user: grant.user, tabs: [id] });
    if (claimed) this.found.add(tombstoneKey("tab", room, id));
    return claimed;
  }

  claimsCommand({ room, id, order, bound }: Pick<CommandFacts, "room" | "id" | "order" | "bound">) {
    const tab = bound?.tab ?? order.tab;
    const claimed = this.covers({ room, user: order.user, tabs: tab ? [tab] : [] });
    if (claimed) this.found.add(tombstoneKey("command", room, id));
    return claimed;
  }
}
