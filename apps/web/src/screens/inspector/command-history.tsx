import type { EventView, ListedCommand, TabView } from "@tabwatch/api";
import { commandText, outcomeTones } from "@tabwatch/view-model";
import { CommandResult } from "../../actions/command-result.tsx";
import { api } from "../../base/api.ts";
import { useQuery } from "../../base/router.tsx";
import { Pager } from "../../components/filters.tsx";
import { Time, UntrustedText } from "../../components/text.tsx";
import { Empty, LiveCard } from "../../live/frame.tsx";
import { useRead } from "../../live/use-live.ts";

const limit = 5;

const Row = ({ command }: { command: ListedCommand }) => (
  <li class="past-command">
    <div class="badges">
      <strong>
        <UntrustedText text={command.name} />
      </strong>
      <span class={`badge ${outcomeTones[command.outcome]}`}>{command.outcome}</span>
      <Time at={command.at} />
    </div>
    {command.outcome !== "answered" && (
      <p>
        <UntrustedText text={commandText(command)} />
      </p>
    )}
    <CommandResult command={command} />
    <p class="small muted">
      Id <UntrustedText text={command.id} />, from a key with the role {command.caller.role}
    </p>
  </li>
);

/** `events` are the tab's latest, which say when to read again. */
export function CommandHistory({ tab, events }: { tab: TabView; events?: EventView[] }) {
  const after = useQuery<{ commands?: string }>("commands").commands;
  const latest = events?.findLast(({ kind }) => kind.startsWith("command-"));
  const live = useRead((call) => api.listTabCommands(tab.room, tab.id, { limit, after }, call), [tab.id, after], {
    cue: `${latest?.seq} ${tab.pendingCommands}`,
    // Progress has no event.
    everyMs: 5000,
  });
  return (
    <LiveCard title="Commands" live={live}>
      {({ commands, next }) => (
        <>
          {commands.length === 0 ? (
            <Empty>{after ? "No older command is kept." : "No command to this tab is on record."}</Empty>
          ) : (
            <ol class="rows past-commands">
              {commands.map((command) => (
                <Row key={command.id} command={command} />
              ))}
            </ol>
          )}
          <Pager next={next} by="commands" words={["Newest", "Newer", "Older"]} />
        </>
      )}
    </LiveCard>
  );
}
