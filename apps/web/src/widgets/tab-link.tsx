import type { RoomView } from "@tabwatch/api";
import { leaderName } from "@tabwatch/view-model";
import { Link } from "../base/router.tsx";
import { tabUrl } from "../base/urls.ts";
import { TabId, UntrustedText } from "../components/text.tsx";

/** A tab on one line: what people know it by, cut to fit, and then its short id. */
export const TabLink = ({ href, id, known }: { href: string; id: string; known?: string }) => (
  <span class="tab-link">
    {known && (
      <Link href={href} class="known">
        <UntrustedText text={known} />
      </Link>
    )}
    <Link href={href}>
      <TabId id={id} />
    </Link>
  </span>
);

export const LeaderLink = ({ view }: { view: RoomView }) =>
  view.leader ? (
    <TabLink href={tabUrl(view.room, view.leader)} id={view.leader} known={leaderName(view)?.known} />
  ) : (
    <span class="muted">None</span>
  );
