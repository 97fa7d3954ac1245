import { join } from "node:path";
import { buildWorker } from "../../../packages/client/build.ts";
import { test as base } from "../../support/sdk-stage.ts";

export { allAtOnce, expect } from "../../support/sdk-stage.ts";

const root = join(import.meta.dir, "../../..");

/** A file of an installed package, as text. */
export const library = (path) => Bun.file(join(root, "node_modules", path)).text();

/** A script that sets the global `name` to the exports of a module. */
export async function bundled(name, module) {
  const { outputs } = await Bun.build({
    entrypoints: [Bun.resolveSync(module, root)],
    format: "cjs",
    tsconfig: join(root, "tsconfig.json"),
    define: (await buildWorker()).define,
  });
  return `window.${name} = ((module) => { const { exports } = module;\n${await outputs[0].text()}\nreturn module.exports })({ exports: {} });`;
}

export const test = base.extend({
  /** Runs a command in the room, and gives its outcome. */
  run: ({ server }, use) =>
    use((room, name) => server.api.json("POST", `/api/rooms/${room}/commands`, { name, wait: true })),
  /** Serves text from the site, and gives its URL. */
  serve: ({ site }, use) =>
    use((path, text, headers) => {
      const type = path.endsWith(".js") ? "text/javascript" : "text/html; charset=utf-8";
      const answer = () => new Response(text.call?.() ?? text, { headers: { "content-type": type, ...headers } });
      return site.route(path, answer);
    }),
});
