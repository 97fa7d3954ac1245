import { appendFile, cp, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Child } from "../../support/child.ts";
import { ADMIN_KEY } from "../../support/server.ts";

const ROOT = join(import.meta.dirname, "../../..");

/** Runs a copy of Tabwatch whose dashboard has other files, and sets the global `nextBuild`. */
export async function startNextBuild(databaseUrl: string, port: number) {
  await using parts = new AsyncDisposableStack();
  const copy = await mkdtemp(join(tmpdir(), "tabwatch-next-"));
  parts.defer(() => rm(copy, { recursive: true }));
  for (const name of ["apps", "packages", "package.json", "tsconfig.json"]) {
    await cp(join(ROOT, name), join(copy, name), { recursive: true });
  }
  await symlink(join(ROOT, "node_modules"), join(copy, "node_modules"));
  await appendFile(join(copy, "apps/web/src/main.tsx"), "Object.assign(window, { nextBuild: true });\n");

  const url = `http://127.0.0.1:${port}`;
  const child = new Child([process.execPath, join(copy, "apps/cli/src/main.ts"), "serve"], {
    PATH: process.env.PATH,
    PORT: `${port}`,
    DATABASE_URL: databaseUrl,
    TABWATCH_ADMIN_KEY: ADMIN_KEY,
    TABWATCH_ADVERTISE_URL: url,
  });
  parts.defer(() => child.kill());
  const serves = async () => (await fetch(`${url}/api/health/serving`).catch(() => null))?.ok;
  await child.until("the next build to serve", serves);
  return parts.move();
}
