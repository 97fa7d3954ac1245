import type { TabView } from "@tabwatch/api";
import { builtIns, parseArgs } from "@tabwatch/protocol/constants";
import { mayDo, runnableIn, targetOf, whyNotRun } from "@tabwatch/view-model";
import { useState } from "preact/hooks";
import { begin, entries } from "../../actions/entries.ts";
import { useStore } from "../../base/store.ts";
import { Icon } from "../../components/icons.tsx";
import { UntrustedText, visibleText } from "../../components/text.tsx";
import { Card, Empty } from "../../live/frame.tsx";
import { useSession } from "../../session/use-session.ts";

/** Each takes one of a page's six connections while it runs. */
const maxRunning = 3;

export function RunCommand({ tab }: { tab: TabView }) {
  const { role } = useSession();
  const [name, setName] = useState("ping");
  const [args, setArgs] = useState("");
  const [problem, setProblem] = useState("");
  const running = useStore(entries).filter(({ action, following }) => following && action?.kind === "run").length;
  const offered = runnableIn(tab).map((command) => command.name);
  // The choice stays through a reload, in which the tab has not registered it yet.
  const names = new Set([...offered, name]);
  const refused =
    !offered.includes(name) && !builtIns.includes(name) && ["present", "unresponsive"].includes(tab.state);
  const { description, inputSchema } = tab.commands.find((command) => command.name === name) ?? {};
  const fields = Object.keys(inputSchema?.properties ?? {}).map((field) => `${JSON.stringify(field)}: …`);

  function run(event: Event) {
    event.preventDefault();
    try {
      begin({
        kind: "run",
        ...targetOf(tab),
        name,
        args: args.trim() ? parseArgs(args.trim()) : undefined,
      });
      setProblem("");
    } catch (error) {
      const { message } = error as Error;
      setProblem(error instanceof SyntaxError ? `The arguments are not JSON: ${message}` : message);
    }
  }

  // What was typed is kept meanwhile, since a tab may recover.
  const why = mayDo(role, "run")
    ? whyNotRun(tab)
    : `Running a command needs the role caller, and your key has ${role}.`;
  if (why) {
    return (
      <Card title="Run a command">
        <Empty>{why}</Empty>
      </Card>
    );
  }

  return (
    <Card title="Run a command">
      <form class="padded" onSubmit={run}>
        <label>
          Command
          <select value={name} onChange={(event) => setName(event.currentTarget.value)}>
            {[...names].map((one) => (
              <option key={one} value={one}>
                {visibleText(one)}
              </option>
            ))}
          </select>
        </label>
        {description && (
          <p class="muted">
            <UntrustedText text={description} />
          </p>
        )}
        <label>
          Arguments, as JSON
          <textarea
            rows={2}
            spellcheck={false}
            placeholder={fields.length > 0 ? `{ ${fields.join(", ")} }` : "None"}
            value={args}
            onInput={(event) => setArgs(event.currentTarget.value)}
          />
        </label>
        {problem && (
          <p class="problem" role="alert">
            {problem}
          </p>
        )}
        <div class="buttons">
          <button type="submit" class="primary" disabled={refused || running >= maxRunning}>
            <Icon name="play" />
            Run
          </button>
          {refused && <span class="small muted">The page does not take this command now.</span>}
          {running >= maxRunning && <span class="small muted">Wait for one of your {running} commands.</span>}
        </div>
      </form>
    </Card>
  );
}
