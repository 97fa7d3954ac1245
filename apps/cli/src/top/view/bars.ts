// The lines above and below a screen.
import { type Intent, isUnresolved, mayDo, titleOf, totalOf, whyNot, whyNotRun } from "@tabwatch/view-model";
import { homeScreens } from "../state/messages.ts";
import { type Activity, feedOf, type Model, nextPageOf, outageOf, snapshotOf, undoable } from "../state/model.ts";
import { selectedRoom, selectedRow, selectedTab } from "../state/rows.ts";
import { input } from "./dialogs.ts";
import { clock, counted, countParts, marked, standingText, statusSpan } from "./format.ts";
import { apart, fitting, joined, type Line, quiet, span, strong, widthOf } from "./line.ts";

const newsMs = 10_000;
export const capitalised = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

/** The counts come from the overview, so they are marked when that is stale, whatever the screen shows. */
export function summaryBar(model: Model): Line {
  const { overview, now, size } = model;
  const snapshot = snapshotOf(overview, "trouble");
  const stale = outageOf(overview, now) ?? outageOf(feedOf(model), now);
  const live = snapshot ? marked("live", "good") : quiet("connecting");
  const connection = overview.refusal ? marked("failed", "bad") : stale ? marked("stale", "warn") : live;
  const total = snapshot ? [[span(counted(totalOf(snapshot.counts), "open tab"))], ...countParts(snapshot.counts)] : [];
  const left = [strong(" Tabwatch  "), ...fitting(total, size.columns - widthOf([connection]) - 13)];
  const where = [quiet(`${model.role} at ${model.host}  `)];
  const hasRoom = widthOf([...left, ...where, connection]) + 3 <= size.columns;
  return apart(left, [...(hasRoom ? where : []), connection], size.columns - 1);
}

export function screensBar(model: Model): Line {
  const trouble = snapshotOf(model.overview, "trouble");
  const troubled = trouble ? trouble.attention.length + trouble.missingRooms.length : 0;
  const unresolved = model.activities.filter(isUnresolved).length;
  const badges: Record<string, string | 0> = {
    trouble: troubled && ` ${troubled}${trouble?.more ? "+" : ""}!`,
    actions: unresolved && ` ${unresolved}?`,
  };
  return homeScreens.flatMap((screen, index) => {
    const [name, badge] = [`${index + 1} ${capitalised(screen)}`, badges[screen] || ""];
    return screen === model.layout.screen
      ? span(`[${name}${badge}]`, "selected")
      : [span(` ${name}`), span(`${badge} `, "warn")];
  });
}

/** What is not known stays in view on every screen, and the latest outcome for a while. */
export function newsBars(model: Model): Line[] {
  const { activities, now, notice, size } = model;
  const [outage] = [model.overview, feedOf(model)]
    .flatMap((feed) => outageOf(feed, now) ?? [])
    .toSorted((one, other) => one.asOf - other.asOf);
  const doubts = activities.filter((each) => isUnresolved(each) && each.standing.status !== "working");
  const close = undoable(model);
  const latest = activities
    .filter((each) => !doubts.includes(each) && (isUnresolved(each) || each === close || now - each.changedAt < newsMs))
    .toSorted((one, other) => other.changedAt - one.changedAt)[0];
  const width = size.columns - 1;
  function bars({ action, standing }: Activity, note: string, mayWrap: boolean): Line[] {
    const title = [span(" "), statusSpan(standing), span(` ${titleOf(action)}. `)];
    const outcome = span(standingText(standing));
    const right = note ? [strong(note)] : [];
    return mayWrap && widthOf([...title, outcome, ...right]) >= width
      ? [apart(title, right, width), [span("   "), outcome]]
      : [apart([...title, outcome], right, width)];
  }
  const lines: Line[] = [];
  if (outage)
    lines.push([span(" "), marked(`Stale since ${clock(model, outage.asOf)}`, "warn"), span(`: ${outage.why}`)]);
  if (doubts[0]) lines.push(...bars(doubts[0], doubts.length > 1 ? `+${doubts.length - 1} in Actions` : "", false));
  if (notice) lines.push([span(` ${notice}`, "warn")]);
  // A dialog needs the room.
  else if (latest && !model.dialog) lines.push(...bars(latest, latest === close ? "u undoes" : "", lines.length === 0));
  return lines;
}

type Hint = [key: string, does: string];
const when = (condition: unknown, ...hints: Hint[]) => (condition ? hints : []);

function hintsOf(model: Model): Hint[] {
  const { dialog, place, role, trail } = model;
  if (dialog?.kind === "help") return [["Esc", "back"]];
  if (dialog?.kind === "confirm") {
    const { intent } = dialog;
    const force: Hint[] = "force" in intent ? [["f", intent.force ? "do not force" : "force"]] : [];
    return [["y", "yes"], ["n", "no"], ...force];
  }
  if (dialog)
    return [
      ["↑↓", "choose"],
      ["Enter", dialog.kind === "run" ? "run" : "apply"],
      ["Esc", "cancel"],
    ];
  const { screen, search, state, pages } = place.query;
  const row = selectedRow(model);
  const tab = selectedTab(model);
  const may = (kind: Intent["kind"]) => tab && !tab.gone && mayDo(role, kind);
  return [
    ...when(row?.opens, ["Enter", row?.build ? "crashes" : "open"]),
    ...when(row?.build, ["o", "loads"], ["b", "baseline"]),
    ...when(screen === "loads", ["o", "next count"]),
    ...when(row?.activity?.standing.status === "unsent", ["Enter", "send again"]),
    ...when(row?.activity, ["d", "dismiss"]),
    ...when(search || state || trail.length, ["Esc", search || state ? "clear" : "back"]),
    ...when((snapshotOf(model.page, "tab")?.loads?.loads.length ?? 0) > 1, ["[ ]", "loads"]),
    ...when(nextPageOf(model), ["n", "next"]),
    ...when(pages.length, ["p", "previous"]),
    ...when(screen === "rooms" || screen === "tabs", ["/", "search"], ["s", "state"]),
    ...when(may("run") && tab && !whyNotRun(tab), ["r", "run"]),
    ...when(snapshotOf(model.page, "tab")?.history, ["c", "commands"]),
    ...when(tab && may("close") && !whyNot("force", tab), ["x", "close"]),
    ...when(tab && may("lead") && !whyNot("lead", tab), ["l", "lead"]),
    ...when(tab?.closing && may("restore") && !whyNot("restore", tab), ["u", "restore"]),
    ...when(mayDo(role, "end") && selectedRoom(model), ["X", "end room"]),
    ["e", "events"],
  ];
}

export function keysBar(model: Model): Line {
  const { dialog, size, place } = model;
  const width = size.columns - 1;
  if (dialog?.kind === "search") {
    const example = place.query.screen === "tabs" ? "text, user=…, build=…, label=name=value" : "part of a name";
    return [...input(" Search: ", dialog.text, width), quiet(dialog.text ? "" : example)];
  }
  const spelt = (hints: Hint[]) => hints.map(([key, does]) => [strong(key), quiet(` ${does}`)]);
  const always = joined(spelt(when(!dialog, ["?", "keys"], ["q", "quit"])), span("  "));
  return apart([span(" "), ...fitting(spelt(hintsOf(model)), width - widthOf(always) - 3, span("  "))], always, width);
}
