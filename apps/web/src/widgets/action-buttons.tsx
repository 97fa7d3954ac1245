// Each button shows only to a role that may use it.
import type { TabView } from "@tabwatch/api";
import { type Intent, mayDo, shortId } from "@tabwatch/view-model";
import { ask } from "../actions/confirm.tsx";
import { begin } from "../actions/entries.ts";
import { Icon, type IconName } from "../components/icons.tsx";
import { useSession } from "../session/use-session.ts";

type Props = { kind: Intent["kind"]; icon: IconName; label: string; danger?: boolean; run: () => unknown };

function ActionButton({ kind, icon, label, danger, run }: Props) {
  if (!mayDo(useSession().role, kind)) return null;
  return (
    <button type="button" class={danger ? "danger" : undefined} onClick={run}>
      <Icon name={icon} />
      {label}
    </button>
  );
}

export function EndRoomButton({ room }: { room: string }) {
  const confirm = () =>
    ask({
      title: `End every tab of ${room}?`,
      text: "This has no Undo. A tab with unsaved work or a running command declines, and one that cannot answer is kept.",
      option: "By force: end those too, and lose their unsaved work",
      verb: "End every tab",
      proceed: (force) => begin({ kind: "end", room, force }),
    });
  return <ActionButton kind="end" icon="stop" label="End the room…" danger run={confirm} />;
}

export function TabButtons({ tab: { room, id: tab, leader, gone, closesAt, managed } }: { tab: TabView }) {
  if (gone) return null;
  const confirmForce = () =>
    ask({
      title: `Close ${shortId(tab)} of ${room} by force?`,
      text: "It ends even if it has unsaved work or a running command, and that work is lost.",
      verb: "Close by force",
      proceed: () => begin({ kind: "close", room, tab, force: true }),
    });
  return (
    <>
      {!leader && (
        <ActionButton
          kind="lead"
          icon="crown"
          label="Give it the lead"
          run={() => begin({ kind: "lead", room, tab })}
        />
      )}
      {closesAt && !managed ? (
        <ActionButton kind="restore" icon="undo" label="Restore" run={() => begin({ kind: "restore", room, tab })} />
      ) : (
        <ActionButton
          kind="close"
          icon="close"
          label="Close"
          run={() => begin({ kind: "close", room, tab, force: false })}
        />
      )}
      <ActionButton kind="close" icon="cross" label="Force…" danger run={confirmForce} />
      <EndRoomButton room={room} />
    </>
  );
}
