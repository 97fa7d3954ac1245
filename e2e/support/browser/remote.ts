import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Child } from "../child.ts";

const ANSWER_TIMEOUT_MS = 20_000;

type Launch = {
  command: (profile: string) => string[];
  /** Files to put in the new profile, by name. */
  files: Record<string, string>;
  /** Finds the remote control's address in the browser's output. */
  address: (output: string) => string | undefined;
};

export type Remote = Awaited<ReturnType<typeof launchRemote>>;

/** Starts a browser on a new profile and calls it. CDP and WebDriver BiDi frame their calls alike. */
export async function launchRemote({ command, files, address }: Launch) {
  const profile = await mkdtemp(join(tmpdir(), "tabwatch-browser-"));
  for (const [name, text] of Object.entries(files)) await Bun.write(join(profile, name), text);
  // With these, whatever a killed browser leaves behind goes when its profile does.
  const child = new Child(command(profile), { ...process.env, HOME: profile, TMPDIR: profile });
  const socket = new WebSocket(await child.until("the browser's address", () => address(child.output)));
  await child.until("the browser's connection", () => socket.readyState === WebSocket.OPEN);

  // An answer is awaited under its call's id, and an event under its session and name.
  const waiting = new Map<number | string, (message: { result?: unknown; error?: unknown }) => void>();
  const sessionOfCall = new Map<number, string | undefined>();
  let lastId = 0;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    waiting.get(message.id ?? `${message.sessionId} ${message.method}`)?.(message);
    if (message.method !== "Target.detachedFromTarget") return;
    // Chromium never answers what a page had yet to do when it closed.
    for (const [id, session] of sessionOfCall)
      if (session === message.params.sessionId) waiting.get(id)?.({ error: "the page is gone" });
  };
  socket.onclose = () => {
    for (const settle of waiting.values()) settle({ error: "the browser is gone" });
  };

  function awaitMessage<T>(key: number | string, method: string) {
    return new Promise<T>((resolve, reject) => {
      const timer = setTimeout(() => waiting.get(key)?.({ error: "timed out" }), ANSWER_TIMEOUT_MS);
      waiting.set(key, (message) => {
        clearTimeout(timer);
        waiting.delete(key);
        if (message.error) reject(new Error(`${method} failed: ${JSON.stringify(message)}`));
        else resolve(message.result as T);
      });
    });
  }

  function call<T>(method: string, params: object = {}, sessionId?: string) {
    const id = ++lastId;
    socket.send(JSON.stringify({ id, method, params, sessionId }));
    sessionOfCall.set(id, sessionId);
    return awaitMessage<T>(id, method).finally(() => sessionOfCall.delete(id));
  }

  const nextEvent = (method: string, sessionId: string) => awaitMessage<void>(`${sessionId} ${method}`, method);

  const processes = {
    signal: (signal: NodeJS.Signals) => child.signal(signal),
    signalTree: (signal: NodeJS.Signals) => child.signalTree(signal),
    async [Symbol.asyncDispose]() {
      await child.kill();
      await rm(profile, { recursive: true, force: true, maxRetries: 3 });
    },
  };
  return { call, nextEvent, processes };
}
