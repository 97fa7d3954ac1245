import { until } from "../wait.ts";
import type { Browser, Page } from "./browser.ts";
import { CHROMIUM_OFFLINE_FLAGS, findChromium } from "./programs.ts";
import { launchRemote, type Remote } from "./remote.ts";
import { ScriptedPage } from "./scripted-page.ts";

/** Chromium over raw CDP. Playwright's attachment keeps pages visible, unfrozen and out of the back/forward cache. */
export async function launchChromium(): Promise<Browser> {
  const remote = await launchRemote({
    command: (profile) => [
      findChromium(),
      "--headless",
      "--disable-gpu",
      "--no-first-run",
      "--disable-popup-blocking",
      "--remote-debugging-port=0",
      `--user-data-dir=${profile}`,
      ...CHROMIUM_OFFLINE_FLAGS,
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
      "about:blank",
    ],
    // Unlocks chrome://discards.
    files: { "Local State": JSON.stringify({ internal_only_uis_enabled: true }) },
    address: (output) => output.match(/DevTools listening on (\S+)\n/)?.[1],
  });
  return { ...remote.processes, open: (url) => ChromiumPage.open(remote, url) };
}

type Evaluated<T> = { result: { value: T }; exceptionDetails?: { text: string; exception?: { description?: string } } };

class ChromiumPage extends ScriptedPage implements Page {
  static async open(remote: Remote, url: string) {
    const { targetId } = await remote.call<{ targetId: string }>("Target.createTarget", { url, newWindow: true });
    const { sessionId } = await remote.call<{ sessionId: string }>("Target.attachToTarget", {
      targetId,
      flatten: true,
    });
    await remote.call("Page.enable", {}, sessionId);
    const page = new ChromiumPage(remote, targetId, sessionId);
    await page.untilTrue(`location.href !== "about:blank" && document.readyState === "complete"`);
    return page;
  }

  readonly #remote: Remote;
  readonly #targetId: string;
  readonly #sessionId: string;

  constructor(remote: Remote, targetId: string, sessionId: string) {
    super();
    this.#remote = remote;
    this.#targetId = targetId;
    this.#sessionId = sessionId;
  }

  async evaluate<T>(expression: string) {
    const params = { expression, awaitPromise: true, returnByValue: true };
    const { result, exceptionDetails: thrown } = await this.#call<Evaluated<T>>("Runtime.evaluate", params);
    if (thrown) throw new Error(thrown.exception?.description ?? thrown.text);
    return result.value;
  }

  async reload() {
    await Promise.all([this.#remote.nextEvent("Page.loadEventFired", this.#sessionId), this.#call("Page.reload")]);
  }

  async hide() {
    // CDP cannot choose the window of a new tab.
    await this.evaluate(`void open("about:blank", "_blank", "noopener")`);
    await this.untilVisibility("hidden");
  }

  async show() {
    await this.#remote.call("Target.activateTarget", { targetId: this.#targetId });
    await this.untilVisibility("visible");
  }

  async close() {
    await this.#remote.call("Target.closeTarget", { targetId: this.#targetId });
  }

  async crash() {
    await this.#call("Page.navigate", { url: "chrome://crash" });
  }

  async freeze() {
    await this.hide();
    await this.#fromDiscardsPage("freezeById(tab.id)");
  }

  async discard() {
    await this.hide();
    await this.#fromDiscardsPage("discardById(tab.id, 1)");
  }

  /** Does what a button of chrome://discards does, to this tab, which it knows by a title made for the purpose. */
  async #fromDiscardsPage(action: string) {
    await this.evaluate(`document.title = "${this.#targetId}"`);
    const discards = await ChromiumPage.open(this.#remote, "chrome://discards");
    await until("the tab in chrome://discards", () =>
      discards.evaluate(`import("chrome://discards/discards.js").then(async ({ getOrCreateDetailsProvider }) => {
        const provider = getOrCreateDetailsProvider();
        const tab = (await provider.getTabDiscardsInfo()).infos.find(({ title }) => title === "${this.#targetId}");
        if (tab) await provider.${action};
        return Boolean(tab);
      })`),
    );
    await discards.close();
  }

  #call<T>(method: string, params?: object) {
    return this.#remote.call<T>(method, params, this.#sessionId);
  }
}
