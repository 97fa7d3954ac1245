// Finds, starts and reaches the browser's process.
import { join } from "node:path";
import { readPrivateFile } from "@tabwatch/api/data-dir";
import { noProxy } from "@tabwatch/api/no-proxy";
import { DevTools, NotListening } from "./devtools.ts";

const names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const startMs = 60_000;
const keptOutput = 2000;

const ownFlags = [
  // Chromium then listens on loopback only, and writes the port into the profile.
  "--remote-debugging-port=0",
  "--no-first-run",
  "--no-default-browser-check",
  "--hide-crash-restore-bubble",
  "--disable-background-timer-throttling",
  "--disable-backgrounding-occluded-windows",
  "--disable-renderer-backgrounding",
];

/** With it, one tab's hang or crash would be its siblings' too. */
const sharedProcess = "ProcessPerSiteUpToMainFrameThreshold";

/** Chromium reads only the last list, so that one names the user's features too. */
function disabledFeatures(flags: string[]) {
  const theirs = flags.flatMap((flag) => /^--?disable-features=(.+)/.exec(flag)?.[1] ?? []);
  return `--disable-features=${[sharedProcess, ...theirs].join()}`;
}

export type Launch = { profile: string; headless: boolean; flags: string[] };

/** Why a flag of the user's cannot go to Chromium, which also reads `-flag` as `--flag`. */
export function faultIn(flag: string) {
  if (/^--?remote-/i.test(flag)) return "could expose DevTools";
  if (/^--?user-data-dir/i.test(flag)) return "would replace the keeper's profile";
  // These apply to the first window only, and the keeper's would still keep their cookies.
  if (/^--?(incognito|guest)$/i.test(flag)) return "would not make the keeper's tabs private";
  return /^--?\w/.test(flag) ? null : "is not a flag (write a value as --flag=value)";
}

function findProgram() {
  const chosen = process.env.CHROMIUM_BIN?.trim();
  const program = (chosen ? [chosen] : names).map((name) => Bun.which(name)).find(Boolean);
  if (program) return program;
  throw new Error(
    chosen
      ? `CHROMIUM_BIN is ${chosen}, which is no program`
      : "there is no Chromium on PATH. Install it, or set CHROMIUM_BIN",
  );
}

/** Its path is new with each start, so another program on the same port is never taken for the browser. */
function addressIn(profile: string) {
  const [port, path] = readPrivateFile(join(profile, "DevToolsActivePort"))?.split("\n") ?? [];
  return path ? `ws://127.0.0.1:${port}${path}` : null;
}

/** Null if no browser runs on the profile. */
export async function rejoin(profile: string) {
  const address = addressIn(profile);
  try {
    return address ? await DevTools.connect(address) : null;
  } catch (error) {
    if (error instanceof NotListening) return null;
    throw error;
  }
}

export async function launch({ profile, headless, flags }: Launch) {
  const command = [findProgram(), ...ownFlags, `--user-data-dir=${profile}`];
  if (headless) command.push("--headless");
  // Chromium does not start as root with its sandbox.
  if (process.getuid?.() === 0) command.push("--no-sandbox");
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("TABWATCH_")));
  const oldAddress = addressIn(profile);
  // In a session of its own, so that Ctrl+C and the keeper's death leave it running.
  const child = Bun.spawn([...command, ...flags, disabledFeatures(flags), "about:blank"], {
    env,
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
  });
  // Only a failed start shows this. Later it may quote a page's address, with its token.
  let output = "";
  void (async () => {
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
      output = (output + text).slice(-keptOutput);
    }
  })();

  for (const giveUpAt = performance.now() + startMs; performance.now() < giveUpAt; ) {
    const exited = (child.exitCode ?? child.signalCode) !== null;
    await Bun.sleep(25);
    const address = addressIn(profile);
    if (address && address !== oldAddress) return { devtools: await DevTools.connect(address), pid: child.pid };
    if (!exited) continue;
    if (/Missing X server|platform failed to initialize/.test(output)) {
      throw new Error("there is no display. Set DISPLAY, or add --headless");
    }
    const lastLine = output.trim().split("\n").at(-1) || "it printed nothing";
    throw new Error(`${command[0]} ended as it started (${child.exitCode ?? child.signalCode}): ${lastLine}`);
  }
  child.kill();
  throw new Error(`${command[0]} did not open DevTools within ${startMs / 1000} s`);
}

/** Asks for the socket's path each time, since a browser that was restarted has another. */
export async function attach(cdp: URL) {
  const options = { signal: AbortSignal.timeout(5000), redirect: "error", ...noProxy } as const;
  const path = await fetch(new URL("/json/version", cdp), options)
    .then(async (response) => new URL((await response.json()).webSocketDebuggerUrl).pathname)
    .catch(() => null);
  if (!path) throw new Error(`no DevTools answers at ${cdp.origin}. Start Chromium with --remote-debugging-port`);
  return DevTools.connect(`ws://${cdp.host}${path}`);
}
