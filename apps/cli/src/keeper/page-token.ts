// Sees to it that each document of one tab finds a token in its address.
import { provisionalToken, takesToken } from "./address.ts";
import { steadyMs } from "./backoff.ts";
import type { Send } from "./devtools.ts";
import type { App } from "./model.ts";
import { giveTokenScript, resumeRouteScript, tokenScript } from "./page-scripts.ts";

export class PageToken {
  /** The id of the script that the page has, which may be the last keeper's. */
  scriptId: string | undefined;
  readonly #app: App;
  readonly #send: Send;
  #token: string | null = null;
  #script: { token: string; added: Promise<void> } | null = null;
  #routeResumedAt = -Infinity;

  constructor(app: App, send: Send) {
    this.#app = app;
    this.#send = send;
  }

  get isLacking() {
    return takesToken(this.#app.url) && (!this.#token || this.#token === provisionalToken(this.#app.room));
  }

  /** Settles once the page has taken the script, or has failed to. */
  get installed() {
    return this.#script?.added;
  }

  /** For the documents to come. */
  set(token: string) {
    this.#token = token;
    this.install();
  }

  /** Also for the document that is there, if it waits for one. */
  give(token: string) {
    this.set(token);
    this.#run(giveTokenScript(this.#app.url, token));
  }

  /** A crashed page takes no script, so this is called again whenever the page answers. */
  install() {
    const token = this.#token;
    if (!token || !takesToken(this.#app.url) || token === this.#script?.token) return;
    const source = tokenScript(this.#app.url, this.#app.room, token);
    const added = this.#send<{ identifier: string }>("Page.addScriptToEvaluateOnNewDocument", { source }).then(
      ({ identifier }) => {
        const old = this.scriptId;
        this.scriptId = identifier;
        if (old)
          return this.#send<void>("Page.removeScriptToEvaluateOnNewDocument", { identifier: old }).catch(() => {});
      },
      () => {
        if (this.#script?.token === token) this.#script = null;
      },
    );
    this.#script = { token, added };
  }

  /** Once the page has read its token. Not twice in a row, or an app that reloads on a new route would never stop. */
  resumeRoute() {
    const now = performance.now();
    this.#run(resumeRouteScript(now - this.#routeResumedAt > steadyMs));
    this.#routeResumedAt = now;
  }

  #run(expression: string) {
    this.#send("Runtime.evaluate", { expression, silent: true }).catch(() => {});
  }
}
