import { expect, test } from "bun:test";
import { OpenFiles } from "./open-files.ts";

test("the files that are released for the database are not free for tabs", () => {
  const files = new OpenFiles();
  files.releaseSpares();
  expect(files.areShort()).toBe(true);
  files.holdSpares();
  expect(files.areShort()).toBe(false);
  files.releaseSpares();
});

test("a server with no free file outlives its first request to another", async () => {
  const program = `
    import { openSync } from "node:fs";
    import { listen } from "./listen.ts";
    const { port } = listen({ host: "127.0.0.1", port: 0 }, { fetch: () => new Response() }, {}, {});
    await Bun.sleep(100);
    try { for (;;) openSync("/dev/null", "r"); } catch {}
    await fetch("http://127.0.0.1:" + port).catch(({ code }) => console.log(code));
    process.exit(0);`;
  const run = Bun.$`sh -c ${'ulimit -n 200 && exec "$@"'} sh ${process.execPath} -e ${program}`;
  expect(await run.cwd(import.meta.dirname).text()).toBe("EMFILE\n");
});
