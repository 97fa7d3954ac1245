import { ApiError, type Client, type Overview, type ServersView } from "@tabwatch/api";
import {
  crashNote,
  diskSize,
  givenUpCount,
  growthInWords,
  issueStanding,
  ownershipProblems,
  shareInWords,
  shortId,
  shownState,
  tabName,
  totalOf,
  wasGivenUp,
  wereGivenUp,
} from "@tabwatch/view-model";
import type { Command } from "commander";
import { connect } from "../base/client.ts";
import { addCommand, type JsonOption } from "../base/options.ts";
import { countsText, unitsMs } from "../output/cells.ts";
import { serverTime } from "../output/server-clock.ts";
import { printJson } from "../output/streams.ts";
import { type Cell, printFields, type Value } from "../output/table.ts";

type Field = [name: string, value: Value];

function troubleCell(tab: Overview["attention"][number]): Cell {
  const notes = [shownState(tab), wasGivenUp(tab) && "given up", crashNote(tab)];
  const verdict = notes.filter(Boolean).join(", ");
  return { text: `${tab.room} ${tab.id} ${verdict}`, brief: `${tabName(tab).text}: ${verdict}` };
}

const missingCell = ({ room, down, mutedUntil }: Overview["missingRooms"][number]): Cell => ({
  text: room,
  brief: `${room}${mutedUntil ? " (muted)" : ""}${down ? `: ${down.because}` : ""}`,
});

const serverFields = ({ database, ...roster }: ServersView): Field[] => [
  ...roster.servers.map(
    ({ id, role, version, ...share }): Field => [
      role,
      [`${id} version ${version}`, shareInWords(share)].filter(Boolean).join(", "),
    ],
  ),
  ...ownershipProblems(roster).map((problem): Field => ["problem", problem]),
  ...(database ? [["database", `${diskSize(database.bytes)}, ${growthInWords(database)}`] as Field] : []),
];

const namedIssues = 5;

/** The open issues of the last day that hit most users. A server of an earlier release has none. */
async function issueFields(api: Client): Promise<Field[]> {
  const since = new Date(serverTime() - unitsMs.d).toISOString();
  const page = await api.listIssues({ status: "open", since, limit: namedIssues }).catch((error) => {
    if (error instanceof ApiError && error.status === 404) return { issues: [], next: null };
    throw error;
  });
  const fields = page.issues.map((issue): Field => {
    const what = `${issueStanding(issue)}: ${issue.title}`;
    return ["issue", { text: `${issue.id} ${what}`, brief: `${shortId(issue.id)} ${what}` }];
  });
  return page.next ? [...fields, ["issue", "There are more. See: tabwatch issues"]] : fields;
}

export function addStatus(program: Command) {
  addCommand(
    program,
    "status",
    "show the servers, the database's size, your key's role, tabs in trouble and open issues",
    ["tabwatch status", "TABWATCH_URL=https://tabs.example.com TABWATCH_KEY=… tabwatch status"],
  ).action(async ({ json }: JsonOption) => {
    let version: string | null = null;
    const api = connect((heard) => {
      version = heard;
    });
    const { role, prefix } = await api.getSession();
    // A key with a prefix may not see the servers.
    let roster = prefix === null ? await api.listServers() : null;
    const heading = (): Field[] => [
      ["url", api.url],
      ["version", version],
      ["role", role],
      ["prefix", prefix],
      ...(roster ? serverFields(roster) : []),
    ];
    const [overview, issues] = await Promise.all([api.getOverview(), json ? [] : issueFields(api)]).catch(
      async (error) => {
        // The tabs cannot be counted while a shard has no owner, and that is when the servers matter most.
        if (!json && roster) await printFields(heading());
        throw error;
      },
    );
    // The tabs were counted, so that shard has found an owner since.
    if (roster?.unownedShards) roster = await api.listServers();
    const { servers = null, unownedShards = null, database = null } = roster ?? {};
    if (json)
      return void (await printJson({
        url: api.url,
        version,
        role,
        prefix,
        ...overview,
        servers,
        unownedShards,
        database,
      }));
    const { counts, attention, missingRooms, more } = overview;
    await printFields([
      ...heading(),
      ["tabs", totalOf(counts)],
      ["states", countsText(overview)],
      ...(overview.givenUp ? [["silent", wereGivenUp(givenUpCount(overview))] as Field] : []),
      ...missingRooms.map((room): Field => ["missing", missingCell(room)]),
      ...(overview.failingChannels ?? []).map(
        ({ kind, id, name, error }): Field => [
          "failing",
          `${kind} ${id}${name ? ` (${name})` : ""}${error ? `: ${error}` : ""}`,
        ],
      ),
      ...attention.map((tab): Field => ["trouble", troubleCell(tab)]),
      ...issues,
      ...(more ? [["more", "Not all trouble is listed. See: tabwatch tabs --state STATE"] as Field] : []),
    ]);
  });
}
