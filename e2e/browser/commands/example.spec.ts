import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { settingsFor } from "../../support/agent.ts";
import { Child } from "../../support/child.ts";
import { expect, test } from "../../support/fixtures.ts";
import { freePort } from "../../support/ports.ts";

const root = join(import.meta.dirname, "../../..");

test("the editor example runs as documented", async ({ server, realBrowser }, info) => {
  const example = (await Bun.file(join(root, "docs/commands.md")).text()).split("## An example")[1].split("\n## ")[0];
  const [start, session] = [...example.matchAll(/```(?:sh|console)\n(.*?)```/gs)].map(([, code]) => code);
  // What installing does.
  const bin = info.outputPath("bin");
  await mkdir(bin);
  await symlink(join(root, "apps/cli/bin/tabwatch.js"), join(bin, "tabwatch"));
  const env = { ...process.env, ...settingsFor(server.api), PATH: `${bin}:${process.env.PATH}`, PORT: `${freePort()}` };
  const shell = (line) => new Child(["sh", "-c", `cd "$0" && ${line}`, root], env);

  const backend = shell(start);
  await using _backend = { [Symbol.asyncDispose]: () => backend.kill() };
  const page = await realBrowser.open(await backend.until("its address", () => backend.output.match(/http\S+/)?.[0]));
  await server.api.untilEvent("editor", { kind: "leader-changed" });

  for (const step of session.split(/^\$ /m).slice(1)) {
    const [line, printed] = step.split("\n");
    const command = shell(line);
    await command.exited;
    // On a slow machine, progress comes first.
    expect(command.output.trimEnd().split("\n").at(-1), `${line}\n${command.output}`).toBe(printed);
  }
  expect(await page.evaluate("editor.value")).toBe("Hello from a shell. And from an agent.");
});
