import { expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildExtras, buildScript } from "./build.ts";
import { privateNames } from "./private-names.ts";

const script = await buildScript();
const extras = await buildExtras();

test("/tabwatch.js, with its worker, is as small as docs/sdk.md says", () => {
  expect(gzipSync(script, { level: 9 }).length).toBeLessThanOrEqual(8500);
  expect(gzipSync(extras, { level: 9 }).length).toBeLessThanOrEqual(3500);
  expect(script.match(/new WebSocket/g)).toHaveLength(1);
});

test("no shortened property is one that the app, the server, a hosted worker or the extras know", () => {
  const boundaries = ["types.ts", "messages.ts", "extras/contract.ts", "page/identity.ts"]
    .map((file) => `src/${file}`)
    .concat(["frames.ts", "states.ts"].map((file) => `../protocol/src/${file}`));
  const code = boundaries
    .map((file) => readFileSync(join(import.meta.dir, file), "utf8"))
    .join()
    .replace(/\/\*.*?\*\/|\/\/[^\n]*|"[^"\n]*"/gs, "");
  const known = new Set(code.match(/\w+/g));
  expect(["lagMs", "onSocket", "peerCount", "beginEnd"].every((name) => known.has(name))).toBe(true);
  expect(privateNames.filter((name) => known.has(name))).toEqual([]);
  expect(privateNames.filter((name) => new RegExp(`\\.${name}\\b`).test(script))).toEqual([]);
});

// Pages outlive releases. This host is the first release's: do not change it to suit the extras.
test("the extras work with the /tabwatch.js of the first release", async () => {
  const folder = mkdtempSync(join(tmpdir(), "tabwatch-extras-"));
  using _folder = { [Symbol.dispose]: () => rmSync(folder, { recursive: true }) };
  await Bun.write(join(folder, "extras.js"), extras);
  const { extend } = await import(join(folder, "extras.js"));
  const uploads = [];
  await using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url, headers }) => uploads.push([new URL(url).pathname, headers.get("x-tabwatch-tab")]) && new Response(),
  });
  const { signal } = new AbortController();
  const sent = [];
  const [answered, ended] = [Promise.withResolvers(), Promise.withResolvers()];
  const part = extend({
    signal,
    handlers: new Map([["draw", { run: (text) => new Blob([text]) }]]),
    load: () => ({ url: server.url.origin, identity: { tab: "t", load: "l", secret: "s" }, signal }),
    place: () => "here",
    post: ({ text, key }) => sent.push(JSON.parse(text)) && key && answered.resolve(),
    busy: (_label, work) => work(),
    isUnsaved: () => false,
    fire: (name, value) => [sent.push({ [name]: value })],
    beginEnd: () => false,
    finishEnd: ended.resolve,
  });

  const command = { id: "a", name: "draw", place: "here" };
  part.receive({ t: "offer", ...command });
  part.receive({ t: "go", ...command, args: "abc" });
  await answered.promise;
  expect(part.started()).toEqual(["a"]);
  part.endLoad();
  part.receive({ t: "end-offer", n: 1 });
  part.receive({ t: "end", n: 1, reason: "closed", force: false });
  await ended.promise;

  expect(sent).toEqual([
    { t: "accept", id: "a" },
    { t: "result", id: "a", blob: { type: "", size: 3 } },
    { t: "end-answer", n: 1 },
    { end: { reason: "closed", force: false } },
  ]);
  expect(uploads).toEqual([["/commands/a/upload", "t l s"]]);
  expect(part.withinListLimit([part.describeHandler("a", { description: "b" })])).toEqual([
    { name: "a", description: "b" },
  ]);
  expect(part.reloadOnNewBuild).toBeFunction();
});
