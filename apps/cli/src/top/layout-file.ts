import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { type Layout, layout } from "./state/messages.ts";

const path = join(process.env.XDG_STATE_HOME || join(homedir(), ".local/state"), "tabwatch/top.json");

// A layout is a convenience. Where it cannot be read or kept, as in a read-only container, top works all the same.
export function readLayout(): Layout {
  try {
    return layout.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    return { screen: "trouble", events: "small" };
  }
}

export function saveLayout(chosen: Layout) {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // The list of actions starts empty, so it is no screen to start on.
    writeFileSync(path, JSON.stringify({ ...chosen, screen: chosen.screen === "actions" ? "trouble" : chosen.screen }));
  } catch {}
}
