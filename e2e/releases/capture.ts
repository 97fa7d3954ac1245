// `npm run capture -- <commit>`: keeps what a release stores and serves, for the tests beside this file.
import { mkdirSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { settingsFor } from "../support/cli.ts";
import { startCluster } from "../support/postgres.ts";
import { Server } from "../support/server.ts";
import { Tmux } from "../support/tmux.ts";
import { checkOut } from "./checkout.ts";
import { bundleKeeper } from "./keeper-bundle.ts";
import { fill } from "./scene.ts";

const commit = process.argv[2];
if (!commit) throw new Error("Name the released commit.");

await using release = await checkOut(commit);
await using cluster = await startCluster();
const databaseUrl = await cluster.createDatabase();
await using server = await Server.start(databaseUrl, {}, release.main);
const folder = join(import.meta.dirname, release.version);
mkdirSync(folder, { recursive: true });
const keep = (name, content) => Bun.write(join(folder, name), content);
/** A writer's id starts with its machine's name. */
const anonymous = (text) => text.replaceAll(`${hostname()}:`, "host:");

for (const name of ["tabwatch.js", "tabwatch-extras.js"]) {
  const response = await fetch(`${server.url}/${name}`);
  if (response.ok) await keep(name, response);
}

await keep("keeper.js", await bundleKeeper(release.main));

const { leader, held, tabs } = await fill(server);

using tmux = new Tmux(settingsFor(server), 100, 24);
tmux.enter(`${process.execPath} ${release.main} top --record top.jsonl`);
for (const [keys, text] of [
  [[], "kiosk:lobby"],
  [["2"], "doc:2"],
  [["3"], "ada"],
  [["Enter"], "(viewing)"],
  [["Escape"], "USER"],
  [["4"], "1.1"],
  [["q"], "top --record"],
]) {
  for (const key of keys) tmux.press(key);
  await tmux.shows(text);
}
const recording = join(tmux.folder, "top.jsonl");
await keep("top.jsonl", anonymous(await Bun.file(recording).text()));

const paths = [
  ...["rooms", "rooms/doc:1", "rooms/kiosk:lobby", "crashes", "builds", "keys", "webhooks", "events?limit=1000"],
  ...tabs.map((tab) => `rooms/${tab}`),
  ...["echo", "file", "fail", "stale"].map((id) => `rooms/doc:1/commands/${id}`),
];
const answers = {};
for (const path of paths) answers[path] = await server.api.json("GET", `/api/${path}`);
await server.stop();
leader[Symbol.dispose]();

const views = {};
for (const view of ["tabs", "crashes", "commands", "build_health", "events"]) {
  const rows = await cluster.psql(databaseUrl, `select to_json(row) from tabwatch.${view} row`);
  views[view] = rows.map(([row]) => JSON.parse(row));
}
await keep("expected.json", anonymous(JSON.stringify({ held, answers, views }, null, 1)));
await keep("database.sql.gz", Bun.gzipSync(anonymous(await cluster.dump(databaseUrl))));
