// Reloads a page whose chunks have gone with a deploy, without ever looping or losing work.

import { dom, toJson } from "../base/builtins.ts";
import { attempt } from "../base/errors.ts";
import type { BuildCheck } from "../base/types.ts";
import { listen, untilParsed } from "./listen.ts";
import { fetchOwnPage } from "./own-page.ts";
import { shared } from "./shared.ts";
import { trustedTypes } from "./trusted-types.ts";
import { isAnyUnsaved, watchTyping } from "./unsaved.ts";

const storageKey = "tabwatch builds";
const maxStoredBuilds = 20;
/** A page that names other scripts on every request would otherwise always look new. */
const maxReloadsPerMinute = 3;

/** An element's name can hide a member of its document. */
const findAll = (page: Document, selector: string) => [...Document.prototype.querySelectorAll.call(page, selector)];

const scriptsOf = (page: Document, base: string) =>
  findAll(page, "script[src]").map((script) => new URL(script.getAttribute("src") ?? "", base).href);

/** Remembers that this build is being reloaded for. False if it has been before, or cannot be remembered. */
function firstReloadFor(build: string) {
  const tried: [string, number][] = JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");
  const recent = tried.filter(([, at]) => Math.abs(Date.now() - at) < 60_000);
  if (recent.length >= maxReloadsPerMinute || tried.some(([other]) => other === build)) return false;
  sessionStorage.setItem(storageKey, toJson([...tried, [build, Date.now()]].slice(-maxStoredBuilds)));
  return sessionStorage.getItem(storageKey) !== null;
}

async function checkBuild(): Promise<BuildCheck> {
  watchTyping();
  // Until then, the scripts that the parser has not reached would look new.
  await untilParsed();
  const { html } = await fetchOwnPage();
  const served = attempt(() => {
    const page = new DOMParser().parseFromString(trustedTypes().createHTML(html ?? ""), "text/html");
    return scriptsOf(page, new URL(findAll(page, "base[href]")[0]?.getAttribute("href") ?? "", location.href).href);
  });
  if (!served?.length) return "unknown";
  const running = scriptsOf(document, dom.baseURI);
  if (served.every((script) => running.includes(script))) return "current";
  if (attempt(() => !isAnyUnsaved() && firstReloadFor(served.join(" "))) !== true) return "waiting";
  location.reload();
  return "reloading";
}

/** Reloads the page if its URL now names other entry scripts and nothing is unsaved. */
export function checkForNewBuild(): Promise<BuildCheck> {
  // Chunks fail in bunches, and a second check would find the first one's reload already spent.
  const page = shared("build", (): { checking?: Promise<BuildCheck> } => ({}));
  page.checking ??= checkBuild().finally(() => {
    page.checking = undefined;
  });
  return page.checking;
}

function onChunkFailure(signal: AbortSignal, handle: () => void) {
  const failedImport = /dynamically imported module|module script failed|ChunkLoadError/i;
  listen(signal, "vite:preloadError", handle);
  listen(signal, "unhandledrejection", ({ reason }: PromiseRejectionEvent) => failedImport.test(reason) && handle());
  listen(signal, "error", ({ target, message }: ErrorEvent) => {
    if (target instanceof HTMLScriptElement || failedImport.test(message)) handle();
  });
}

/** A tab's `reloadOnNewBuild`, which also checks whenever a chunk fails to load after its first call. */
export function createBuildWatch(signal: AbortSignal, onWaiting: () => void) {
  let watching = false;
  async function check() {
    const outcome = await checkForNewBuild();
    if (outcome === "waiting") onWaiting();
    return outcome;
  }
  return () => {
    if (!watching) onChunkFailure(signal, check);
    watching = true;
    return check();
  };
}
