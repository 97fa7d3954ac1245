import { until } from "../wait.ts";
import type { Browser, Page } from "./browser.ts";
import { CHROMIUM_OFFLINE_FLAGS, findChromium } from "./programs.ts";
import { launchRemote, type Remote } from "./remote.ts";
import { ScriptedPage } from "./scripted-page.ts";

/** Chromium over raw CDP. Playwright's attachment keeps pages visible, unfrozen and out of the back/forward cache. */
export async function launchChromium(flags: string[] = []): Promise<Browser> {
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
      ...flags,
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
      "about:blank",
    ],
    // Unlocks chrome://discards.
    files: { "Local State": JSON.stringify({ internal_only_uis_enabled: true }) },
    address: (output) => output.match(/DevTools listening on (\S+)\n/)?.[1],
  });
  return { ...remote.processes, open: (url) => ChromiumPage.open(remote, url) };
}

type Targets = { targetInfos: { targetId: string; title: string }[] };
type Evaluated<T> = { result: { value: T }; exceptionDetails?: { text: string; exception?: { description?: string } } };

class ChromiumPage extends ScriptedPage implements Page {
  static async open(remote: Remote, url: string) {
    const { targetId } = await remote.call<{ targetId: string }>("Target.createTarget", { url, newWindow: true });
    const page = new ChromiumPage(remote, targetId);
    await page.#attach();
    await page.untilLoaded();
    return page;
  }

  readonly #remote: Remote;
  /** The title by which chrome://discards knows this tab. */
  readonly #mark = crypto.randomUUID();
  #targetId: string;
  #sessionId = "";

  constructor(remote: Remote, targetId: string) {
    super();
    this.#remote = remote;
    this.#targetId = targetId;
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
    if (!this.#sessionId) {
      // A discarded tab reloads by itself only if its window has the focus, and then it loses its mark.
      await this.#fromDiscardsPage("loadById(tab.id)");
      await this.#attach();
    }
    await this.untilVisibility("visible");
  }

  async close() {
    await this.#remote.call("Target.closeTarget", { targetId: this.#targetId });
  }

  async crash() {
    // The process dies before it can answer.
    this.#call("Page.crash").catch(() => {});
    await this.#remote.nextEvent("Inspector.targetCrashed", this.#sessionId);
  }

  async freeze() {
    await this.#markAndHide();
    await until("the tab to freeze", () => this.#fromDiscardsPage("freezeById(tab.id)"));
  }

  async discard() {
    await this.#markAndHide();
    // Chromium spares a tab that is being inspected.
    await this.#remote.call("Target.detachFromTarget", { sessionId: this.#sessionId });
    this.#sessionId = "";
    await until("the tab to be discarded", () => this.#fromDiscardsPage("discardById(tab.id, 1)"));
    // Another target takes the place of a discarded one.
    const { targetId } = await until("the discarded tab", async () => {
      const { targetInfos } = await this.#remote.call<Targets>("Target.getTargets");
      return targetInfos.find(({ title, targetId }) => title === this.#mark && targetId !== this.#targetId);
    });
    this.#targetId = targetId;
  }

  async #markAndHide() {
    await this.evaluate(`document.title = "${this.#mark}"`);
    await this.hide();
  }

  /** Does to this tab what a button of chrome://discards does, and says whether it was listed there. */
  async #fromDiscardsPage(action: string) {
    const discards = await ChromiumPage.open(this.#remote, "chrome://discards");
    const listed = await discards.evaluate<boolean>(`import("chrome://discards/discards.js").then(async (module) => {
      const provider = module.getOrCreateDetailsProvider();
      const tab = (await provider.getTabDiscardsInfo()).infos.find(({ title }) => title === "${this.#mark}");
      if (tab) await provider.${action};
      return Boolean(tab);
    })`);
    await discards.close();
    return listed;
  }

  async #attach() {
    const target = { targetId: this.#targetId, flatten: true };
    this.#sessionId = (await this.#remote.call<{ sessionId: string }>("Target.attachToTarget", target)).sessionId;
    await this.#call("Page.enable");
  }

  #call<T>(method: string, params?: object) {
    return this.#remote.call<T>(method, params, this.#sessionId);
  }
}
