// What one keeper leaves for the next: a private folder with the profile, and the list of its tabs.
import { createHash } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readDataDir, readPrivateFile } from "@tabwatch/api/data-dir";
import { FileLock } from "@tabwatch/server/embedded/file-lock";
import { z } from "zod";
import { Failure } from "../exit.ts";

const owned = z.array(z.object({ target: z.string(), tab: z.string().nullable() }));
export type Owned = z.output<typeof owned>;
export type State = ReturnType<typeof claimState>;

export function claimState(server: string, room: string, cdp: URL | undefined) {
  const hash = createHash("sha256").update(JSON.stringify([server, room, cdp?.port]));
  const keepers = join(readDataDir(process.env), "keeper");
  const folder = join(keepers, `${room.replace(/\W/g, "_")}-${hash.digest("hex").slice(0, 12)}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!new FileLock(join(folder, "lock")).keep()) {
    throw new Failure(`Another keeper is already running for room ${room}, with ${folder}.`);
  }
  const file = join(folder, "tabs.json");
  let written = readPrivateFile(file) ?? "[]";

  return {
    profile: join(folder, "profile"),
    read(): Owned {
      try {
        return owned.parse(JSON.parse(written));
      } catch {
        throw new Error(`${file} is damaged. Delete it, and the tabs that it listed will be left alone`);
      }
    },
    write(pages: Owned) {
      const text = JSON.stringify(pages.map(({ target, tab }) => ({ target, tab })));
      if (text === written) return;
      writeFileSync(`${file}.new`, text, { mode: 0o600, flush: true });
      renameSync(`${file}.new`, file);
      written = text;
    },
  };
}
