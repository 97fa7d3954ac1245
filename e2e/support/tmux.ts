import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Settings } from "./server.ts";
import { until } from "./wait.ts";

const bin = join(import.meta.dirname, "../../apps/cli/bin");

/** A shell in a tmux server of its own, in an empty folder, with `tabwatch.js` on its PATH. */
export class Tmux {
  readonly folder = mkdtempSync(join(tmpdir(), "tabwatch-top-"));
  readonly env;

  constructor(settings: Settings, columns = 80, rows = 24) {
    const home = { HOME: this.folder, TABWATCH_DATA_DIR: join(this.folder, "data") };
    this.env = { PATH: `${bin}:${process.env.PATH}`, LANG: "C.UTF-8", PS1: "$ ", ...home, ...settings };
    this.call("new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, "-c", this.folder, "exec bash --norc");
  }

  call(...args: string[]) {
    const command = ["tmux", "-u", "-f", "/dev/null", "-S", join(this.folder, "socket"), ...args];
    const { success, stdout, stderr } = Bun.spawnSync(command, { env: this.env });
    if (!success) throw new Error(`tmux ${args.join(" ")}: ${stderr}`);
    return stdout.toString();
  }

  press(...keys: string[]) {
    this.call("send-keys", ...keys);
  }

  /** Types the text, and presses Enter. */
  enter(text: string) {
    this.press("-l", text);
    this.press("Enter");
  }

  paste(text: string) {
    this.call("set-buffer", text);
    this.call("paste-buffer", "-p");
  }

  resize(columns: number, rows: number) {
    this.call("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  }

  /** Such as `#{alternate_on}`. */
  read(format: string) {
    return this.call("display-message", "-p", format).trim();
  }

  frame() {
    return this.call("capture-pane", "-p").replace(/\n$/, "");
  }

  /** Resolves to the first frame that has the text. It is captured twice, since tmux may have read only half of it. */
  shows(wanted: string | RegExp) {
    let frame = "";
    return until(
      () => `${wanted} in\n${frame}`,
      () => {
        frame = this.frame();
        return (
          (typeof wanted === "string" ? frame.includes(wanted) : wanted.test(frame)) && frame === this.frame() && frame
        );
      },
    );
  }

  /** The frames of a recording in the folder, as a pipe gets them with no server. */
  replayed(file: string) {
    const { stdout, stderr } = Bun.spawnSync([join(bin, "tabwatch.js"), "replay", join(this.folder, file)], {
      env: { PATH: process.env.PATH, TZ: "Asia/Kathmandu" },
    });
    if (stderr.length > 0) throw new Error(stderr.toString());
    const [, ...frames] = stdout.toString().split(/^=== frame .*\n/m);
    return frames.map((frame) => frame.slice(0, -1));
  }

  [Symbol.dispose]() {
    this.call("kill-server");
    rmSync(this.folder, { recursive: true, force: true });
  }
}
