import { type Standing, undoOf, withShortIds } from "@tabwatch/view-model";
import { useLayoutEffect } from "preact/hooks";
import { api } from "../base/api.ts";
import { Link } from "../base/router.tsx";
import { useStore } from "../base/store.ts";
import { Icon, type IconName } from "../components/icons.tsx";
import { Time, UntrustedText } from "../components/text.tsx";
import { CommandResult } from "./command-result.tsx";
import { attempt, begin, checkAgain, dismiss, type Entry, entries, resend, resumeTray } from "./entries.ts";

const looks: Record<Standing["status"], [tone: string, icon: IconName]> = {
  working: ["info", "clock"],
  unknown: ["warn", "question"],
  unsent: ["warn", "unplugged"],
  done: ["good", "check"],
  failed: ["bad", "cross"],
};

/** What can still be done about it. */
function remedyOf({ action, standing, following, href, title }: Entry): [string, IconName, () => unknown] | undefined {
  if (!action) return;
  if (action.kind === "close" && standing.closesAt) {
    return ["Undo", "undo", () => begin(undoOf(action))];
  }
  if (standing.command?.outcome === "pending") {
    return ["Cancel", "stop", () => attempt(`Cancel: ${title}`, href, () => api.cancelCommand(action.room, action.id))];
  }
  if (following) return;
  if (standing.status === "unsent") return ["Send again", "turning", () => resend(action)];
  if (standing.status === "unknown") return ["Check again", "turning", () => checkAgain(action)];
}

function Item({ entry }: { entry: Entry }) {
  const { status, text, command, closesAt } = entry.standing;
  const [tone, icon] = looks[status];
  const remedy = remedyOf(entry);
  return (
    <li class={`entry ${tone}`}>
      <header>
        <span class={`badge ${tone}`}>
          <Icon name={icon} />
          {status}
        </span>
        <Link href={entry.href}>
          <UntrustedText text={entry.title} />
        </Link>
        {(!entry.following || entry.standing.accepted) && (
          <button type="button" class="bare" aria-label="Dismiss" onClick={() => dismiss(entry.id)}>
            <Icon name="close" />
          </button>
        )}
      </header>
      <p class="muted">
        <UntrustedText text={command ? text : withShortIds(text)} />
        {closesAt && (
          <>
            {" "}
            That is at <Time at={closesAt} />.
          </>
        )}
      </p>
      {command && <CommandResult command={command} />}
      {remedy && (
        <button type="button" onClick={remedy[2]}>
          <Icon name={remedy[1]} />
          {remedy[0]}
        </button>
      )}
    </li>
  );
}

export function Tray() {
  const all = useStore(entries);
  useLayoutEffect(resumeTray, []);
  return (
    <section class="tray" aria-label="Your actions" aria-live="polite">
      <ul>
        {all.map((entry) => (
          <Item key={entry.id} entry={entry} />
        ))}
      </ul>
    </section>
  );
}
