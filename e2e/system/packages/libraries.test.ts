// Each library as its users get it: packed, and installed alone outside the checkout, as its README says.
import { afterAll, describe, expect, test } from "bun:test";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { blocksOf, root, run, scratch, start } from "../../support/packages.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();
const folder = scratch();
afterAll(() => folder[Symbol.dispose]());

const project = (name) => join(folder.path, name);
const tool = (name) => `"${join(root, "node_modules/.bin", name)}"`;

/** Each expected error shows that a type has not decayed to `any`. */
const typedUse = {
  client: `
    import { connect, type Tab } from "@tabwatch/client";
    export const tab: Tab = connect({ url: "/", token: async () => "" });
    // @ts-expect-error
    tab.on("leader", (isLeader: string) => isLeader);`,
  api: `
    import { createClient, type TabState } from "@tabwatch/api";
    const { tabs } = await createClient().listRoomTabs("doc:42");
    export const states: TabState[] = tabs.map((tab) => tab.state);
    // @ts-expect-error
    states.push("asleep");
    // @ts-expect-error
    createClient().createToken("doc:42", { ttlSeconds: "a day" });`,
};

describe.each(["client", "api"])("@tabwatch/%s", (name) => {
  test("installs, with no complaint about the version of Node", async () => {
    mkdirSync(project(name));
    await Bun.write(join(project(name), "package.json"), '{"type": "module"}');
    const [install] = await blocksOf(`packages/${name}/README.md`, "sh");
    expect(await run(project(name), install, { TABWATCH: root })).not.toContain("npm warn");
  });

  test("passes publint and attw", async () => {
    expect(await run(project(name), `${tool("publint")} --strict *.tgz`)).toContain("All good");
    await run(project(name), `${tool("attw")} --profile esm-only *.tgz`);
  });

  test.each(["nodenext", "preserve"])("type-checks without skipLibCheck, as module %s", async (module) => {
    await Bun.write(join(project(name), "use.ts"), typedUse[name]);
    expect(await run(project(name), `${tool("tsc")} --strict --noEmit --target es2022 --module ${module} use.ts`)).toBe(
      "",
    );
  });
});

test("the client can be imported and called during server rendering, and then does nothing", async () => {
  const render = `
    import { connect, reloadOnNewBuild } from "@tabwatch/client";
    const tab = connect({ url: "${suite.server.url}", token: () => console.log("asked for a token") });
    const undos = [tab.on("leader", () => {}), tab.handle("x", () => {}), tab.unsaved(() => true), tab.gauge("x", () => 1)];
    for (const undo of undos) undo();
    tab.ready();
    tab.setLabels({ a: 1 });
    tab.emit("not awaited");
    const answers = [tab.busy("sum", () => 3), await tab.claim(), await tab.emit("x").catch((error) => error.code)];
    tab.disconnect();
    const builds = [await tab.reloadOnNewBuild(), await reloadOnNewBuild()];
    console.log(JSON.stringify([tab.id, tab.isLeader, tab.connection, tab.error, answers, builds]));`;
  await Bun.write(join(project("client"), "render.js"), render);
  const printed = JSON.stringify([null, false, "connecting", null, [3, false, "stopped"], ["unknown", "unknown"]]);
  // It also leaves no timer, or the process would not end.
  for (const runtime of ["node", process.execPath]) {
    expect(await run(project("client"), `"${runtime}" render.js`)).toBe(`${printed}\n`);
  }
});

test("a server renders the React provider, which is marked for server components", async () => {
  for (const name of ["react", "react-dom"]) {
    symlinkSync(join(root, "node_modules", name), join(project("client"), "node_modules", name));
  }
  const render = `
    import { TabwatchProvider, useConnection } from "@tabwatch/client/react";
    import { createElement } from "react";
    import { renderToString } from "react-dom/server";
    console.log(renderToString(createElement(TabwatchProvider, { url: "/", token: "" }, createElement(useConnection))));`;
  await Bun.write(join(project("client"), "react.js"), render);
  expect(await run(project("client"), "node react.js")).toBe("connecting\n");
  expect(await run(project("client"), "head -n 1 node_modules/@tabwatch/client/dist/react.js")).toBe('"use client";\n');
});

test("the API's example follows the feed under Node", async () => {
  const [example] = await blocksOf("packages/api/README.md", "js");
  await Bun.write(join(project("api"), "example.js"), example);
  const { url, api } = suite.server;
  await using backend = start(project("api"), "node example.js", { TABWATCH_URL: url, TABWATCH_KEY: ADMIN_KEY });
  await RawTab.join(url, "doc:42", await api.token("doc:42"));
  expect(await backend.until("an event", () => backend.output.match(/^tab-state .*/m)?.[0])).toBe("tab-state present");
});

test("the tabwatch package holds no tests, and nothing that packing the libraries left", async () => {
  const packed = await run(root, `tar -tzf "${folder.path}/$(npm pack --silent --pack-destination "${folder.path}")"`);
  expect(packed).toContain("package/apps/cli/bin/tabwatch.js");
  expect(packed.match(/^.*(\.(test|spec)\.|\/(testing|dist|e2e|node_modules)\/|\.tgz$).*/gm)).toBeNull();
});
