// What the keeper asks of the server.
import { ApiError, type Client, isTransient, pages as pagesOf, type TokenRequest } from "@tabwatch/api";
import { defaultAbilities, roleAllows } from "@tabwatch/protocol/constants";
import { Failure } from "../exit.ts";
import { staleMs } from "./evidence.ts";
import type { Page, ServerSight } from "./model.ts";
import type { Crash } from "./own-page.ts";

const placeholder = /\{token\}|%7Btoken%7D/gi;
const soon = () => ({ signal: AbortSignal.timeout(staleMs) });

export class Room {
  readonly #api: Client;
  readonly #name: string;
  #lastToken: string | undefined;

  constructor(api: Client, name: string) {
    this.#api = api;
    this.#name = name;
  }

  /** A key that will never do stops the keeper at its start. A server that is away does not. */
  async checkKey() {
    try {
      const { role } = await this.#api.getSession(soon());
      if (!roleAllows(role, "operator")) throw new Failure(`The keeper needs an operator's key, and this is ${role}.`);
      await this.#api.getRoom(this.#name, soon());
    } catch (error) {
      if (error instanceof Failure || (error instanceof ApiError && !isTransient(error))) throw error;
    }
  }

  /** Rejects unless it could read everything. */
  async look(pages: Page[]): Promise<ServerSight> {
    const at = performance.now();
    const call = soon();
    const ids = pages.flatMap(({ tab }) => tab ?? []);
    const readTab = (id: string) =>
      this.#api.getTab(this.#name, id, call).catch((error) => {
        if (error instanceof ApiError && error.status === 404) return [];
        throw error;
      });
    const unread = pages.some(({ condition, opaque, load }) => condition === "silent" || (opaque && !load));
    const [room, strayUnsaved, ...tabs] = await Promise.all([
      this.#api.getRoom(this.#name, call),
      unread && this.#hasUnsavedBesides(ids, call),
      ...ids.map(readTab),
    ]);
    return { at, room, strayUnsaved, tabs: tabs.flat() };
  }

  report({ tab, ...crash }: Crash) {
    return this.#api.reportCrash(this.#name, tab, crash, soon());
  }

  /** Fills in `{token}`. While the server is away, the last token lets a kiosk heal all the same. */
  async fillIn(url: string, managed: boolean) {
    if (url.search(placeholder) < 0) return url;
    const request: TokenRequest = { can: managed ? [...defaultAbilities, "managed"] : undefined, ttlSeconds: null };
    try {
      this.#lastToken = (await this.#api.createToken(this.#name, request, soon())).token;
    } catch (error) {
      if (!this.#lastToken) throw error;
    }
    return url.replace(placeholder, this.#lastToken);
  }

  async #hasUnsavedBesides(ids: string[], call: { signal: AbortSignal }) {
    for await (const { tabs, gone } of pagesOf((after) => this.#api.listRoomTabs(this.#name, { after }, call))) {
      if (tabs.some(({ id, unsaved }) => unsaved && !ids.includes(id))) return true;
      // Live tabs come first.
      if (gone.length > 0) break;
    }
    return false;
  }
}
