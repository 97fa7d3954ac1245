// Each button shows only to a role that may use it, and is disabled, with the reason, where it could only be refused.
import type { TabView } from "@tabwatch/api";
import { type Intent, mayDo, targetOf, titleOf, whyNot } from "@tabwatch/view-model";
import { ask } from "../actions/confirm.tsx";
import { begin } from "../actions/entries.ts";
import { Icon, type IconName } from "../components/icons.tsx";
import { useSession } from "../session/use-session.ts";

type Props = {
  kind: Intent["kind"];
  icon: IconName;
  label: string;
  danger?: boolean;
  unavailable?: string;
  run: () => unknown;
};

function ActionButton({ kind, icon, label, danger, unavailable, run }: Props) {
  if (!mayDo(useSession().role, kind)) return null;
  return (
    <button
      type="button"
      class={danger ? "danger" : undefined}
      disabled={!!unavailable}
      title={unavailable}
      onClick={run}
    >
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

export function TabButtons({ tab }: { tab: TabView }) {
  const { role } = useSession();
  if (tab.gone) return null;
  if (!mayDo(role, "close")) return <span class="small muted">It takes an operator's key to lead or close a tab.</span>;
  const target = targetOf(tab);
  const forcedClose: Intent = { kind: "close", ...target, force: true };
  const confirmForce = () =>
    ask({
      title: `${titleOf(forcedClose)}?`,
      text: "It ends even if it has unsaved work or a running command, and that work is lost. A page that is hung or silent ends only once it answers.",
      verb: "Close by force",
      proceed: () => begin(forcedClose),
    });
  const { leader, closing } = tab;
  const lead = leader ? undefined : whyNot("lead", tab);
  const close = whyNot(closing ? "restore" : "close", tab);
  const force = whyNot("force", tab);
  const whys = [...new Set([lead, close, force])].filter(Boolean).join(" ");
  return (
    <>
      {whys && <span class="small muted">{whys}</span>}
      {!leader && (
        <ActionButton
          kind="lead"
          icon="crown"
          label="Give it the lead"
          unavailable={lead}
          run={() => begin({ kind: "lead", ...target })}
        />
      )}
      {closing ? (
        <ActionButton
          kind="restore"
          icon="undo"
          label="Restore"
          unavailable={close}
          run={() => begin({ kind: "restore", ...target, close: closing.id })}
        />
      ) : (
        <ActionButton
          kind="close"
          icon="close"
          label="Close"
          unavailable={close}
          run={() => begin({ kind: "close", ...target, force: false })}
        />
      )}
      <ActionButton kind="close" icon="cross" label="Force…" danger unavailable={force} run={confirmForce} />
      <EndRoomButton room={tab.room} />
    </>
  );
}
