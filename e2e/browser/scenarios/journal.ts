// Reads a room's events as verdicts, and compares them with a scenario's.
import type { EventView } from "@tabwatch/protocol";
import type { Expectation } from "./expectation.ts";

export const matches = (wanted: string, verdict = "") => wanted.split("|").includes(verdict);

export const verdictsIn = (events: EventView[]) =>
  events
    .filter(({ kind }) => kind === "tab-state" || kind === "verdict-revised" || kind === "tab-gone")
    .map(({ tab, kind, state, data, at }) => ({
      tab,
      state: `${state}`,
      at: Date.parse(at),
      name: `${state}${data.cause ? `/${data.cause}` : ""}${kind === "tab-gone" ? " gone" : ""}`,
    }));

const withoutRepeats = (names: string[]) => names.filter((name, index) => name !== names[index - 1]);

/** How the events since the tab was first present differ from the scenario, if they do. */
export function faultIn(events: EventView[], id: string, scenario: Expectation) {
  const { before = [], verdict, after = [], via = [], secondTab, reloads = 0, proof } = scenario;
  const verdicts = verdictsIn(events);
  const own = verdicts.filter(({ tab, state }) => tab === id && !via.includes(state));
  const told = withoutRepeats(["present", ...own.map(({ name }) => name)]);
  const wanted = withoutRepeats(["present", ...before, ...(secondTab ? [] : [verdict]), ...after]);
  if (told.length !== wanted.length || !wanted.every((one, index) => matches(one, told[index]))) {
    return `wanted ${wanted.join(", ")}`;
  }

  const others = verdicts.filter(({ tab, state }) => tab !== id && state !== "loading").map(({ name }) => name);
  if (`${others}` !== (secondTab ? "present" : "")) return `other tabs were ${others.join(", ") || "absent"}`;

  const count = (wantedKind: string) => events.filter(({ kind }) => kind === wantedKind).length;
  if (count("tab-reloaded") !== reloads) return `wanted ${reloads} tab-reloaded`;
  if (count("tab-duplicated") !== Number(secondTab === "duplicate")) return "wrong number of tab-duplicated";
  if (proof && count(proof) === 0) return `wanted ${proof}`;
  return null;
}

/** The events on one line, each with its time from `origin`. */
export const retell = (events: EventView[], id: string, origin: number) =>
  events
    .filter(({ kind }) => kind !== "leader-changed")
    .map((event) => {
      const name = verdictsIn([event])[0]?.name ?? event.kind;
      return `${event.tab === id ? "" : "other "}${name} @${Date.parse(event.at) - origin}`;
    })
    .join(", ");
