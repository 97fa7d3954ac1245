// /tabwatch.js: the SDK as the global `Tabwatch`. Given `data-token`, it connects by itself. It is also its own worker.
import { connectWith } from "./connect.ts";
import type { Extend, ExtrasSource } from "./extras/contract.ts";
import { runInWorker } from "./link/in-worker.ts";
import { attempt } from "./page/guard.ts";
import { persist } from "./page/persist.ts";
import type { Options } from "./types.ts";

declare const TABWATCH_IN_WORKER: boolean | undefined;

/** Fetches the extras when they are first needed. Unlike a script element, `import()` inherits a CSP's nonce. */
function extrasIn(folder: string): ExtrasSource {
  let extend: Extend | undefined;
  let fetching = false;
  const waiting: ((extend: Extend) => void)[] = [];

  async function fetchExtras(address: string) {
    if (fetching) return;
    fetching = true;
    // A browser remembers a failed import, so each try has its own URL.
    const loaded = await persist(address, (failures) => import(`${address}?try=${failures}`));
    extend = loaded.extend;
    for (const use of waiting.splice(0)) attempt(() => use(loaded.extend));
  }

  return (use, server, urgent) => {
    if (extend) return use(extend);
    waiting.push(use);
    // An inlined script has no folder.
    const start = () => fetchExtras(`${folder || server}/tabwatch-extras.js`);
    // Some browsers refuse an import map that the parser reaches after an import.
    if (urgent || document.readyState !== "loading") start();
    else document.addEventListener("readystatechange", start);
  };
}

function runInPage() {
  const script = document.currentScript as HTMLScriptElement | null;
  const folder = script?.src.replace(/\/[^/?#]*([?#].*)?$/, "") ?? "";
  const { token, url = folder, build, workerUrl } = script?.dataset ?? {};
  const extras = extrasIn(folder);
  const connect = (options: Partial<Options>) =>
    connectWith(extras, { ...options, url: options?.url ?? url } as Options);
  Object.assign(window, {
    Tabwatch: { connect, tab: token === undefined ? undefined : connect({ token, build, workerUrl }) },
  });
}

if (TABWATCH_IN_WORKER) runInWorker();
else runInPage();
