import type { EventsPage, EventView, RoomTabsPage, RoomView, TabView, TokenRequest } from "@tabwatch/protocol";
import { until } from "./wait.ts";

/** The HTTP API by plain `fetch`, so that tests see what any client would. */
export class Api {
  readonly url: string;
  readonly key: string | null;

  constructor(url: string, key: string | null) {
    this.url = url;
    this.key = key;
  }

  /** The same server, called with another key or with none. */
  as(key: string | null) {
    return new Api(this.url, key);
  }

  /** A string body is sent as it is, and any other as JSON. */
  request(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    return fetch(this.url + path, {
      method,
      body: typeof body === "string" ? body : JSON.stringify(body),
      headers: {
        ...(this.key && { authorization: `Bearer ${this.key}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
    });
  }

  /** Rejects unless the request succeeds. */
  async json<T>(method: string, path: string, body?: unknown) {
    const response = await this.request(method, path, body);
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status} ${await response.text()}`);
    return (await response.json()) as T;
  }

  async token(room: string, request: TokenRequest = {}) {
    return (await this.json<{ token: string }>("POST", `/api/rooms/${room}/tokens`, request)).token;
  }

  room(room: string) {
    return this.json<RoomView>("GET", `/api/rooms/${room}`);
  }

  tabs(room: string) {
    return this.json<RoomTabsPage>("GET", `/api/rooms/${room}/tabs`);
  }

  tab(room: string, id: string) {
    return this.json<TabView>("GET", `/api/rooms/${room}/tabs/${id}`);
  }

  /** Every event that matches, oldest first. */
  async events(filter: Record<string, string> = {}): Promise<EventView[]> {
    const { events, cursor } = await this.json<EventsPage>("GET", `/api/events?${new URLSearchParams(filter)}`);
    return events.length ? [...events, ...(await this.events({ ...filter, after: cursor }))] : [];
  }

  /** Waits until the tab has all of these fields, such as `{ state: "present", leader: true }`. */
  untilTab(room: string, id: string, wanted: Partial<TabView>) {
    let seen: TabView;
    return until(
      () => `a tab with ${JSON.stringify(wanted)}. It is ${JSON.stringify(seen)}`,
      async () => {
        seen = await (await this.request("GET", `/api/rooms/${room}/tabs/${id}`)).json();
        return Bun.deepMatch(wanted, seen) && seen;
      },
    );
  }

  /** Waits for the first event of the room, at or after `since` (as `Date.now()` gives it), with these fields. */
  untilEvent(room: string, wanted: Partial<EventView>, since = 0) {
    let seen: EventView[];
    return until(
      () => `an event with ${JSON.stringify(wanted)} among\n${seen.map((event) => JSON.stringify(event)).join("\n")}`,
      async () => {
        seen = await this.events({ room });
        return seen.find((event) => Date.parse(event.at) >= since && Bun.deepMatch(wanted, event));
      },
    );
  }
}
