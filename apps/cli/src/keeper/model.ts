// What the keeper sees, and what it can do.
import type { RoomView, TabView } from "@tabwatch/api";

export type Settings = { tabs: number; onDemand: boolean; patienceMs: number };

/** A tab that the keeper opened, as DevTools shows it. */
export type Page = {
  target: string;
  condition: "answers" | "silent" | "crashed" | "closed";
  /** The SDK's ids, as they were last read. The load is null once another document has taken its place. */
  tab: string | null;
  load: string | null;
  /** It shows the browser's own error page. */
  unloaded: boolean;
  httpStatus: number;
  /** Somebody has clicked or typed in it, or could have while no keeper watched. */
  touched: boolean;
  /** It could hold an SDK whose ids cannot be read, as in a frame. */
  opaque: boolean;
  /** It is asking its user whether to leave. */
  objects: boolean;
};

/** All of it was read, or there is none. */
export type ServerSight = {
  /** When the first request was sent. */
  at: number;
  room: RoomView;
  tabs: TabView[];
  /** The room has an unsaved tab that is not known to be one of the pages. */
  strayUnsaved: boolean;
};

export type BrowserSight = { pages: Page[]; blankPages: number; foreignPages: number };
export type Sight = { browser: BrowserSight | null; server: ServerSight | null };

export type Action = { why: string } & (
  | { kind: "connect" | "open" | "open-blank" }
  | { kind: "reload" | "close" | "forget" | "leave"; page: Page }
);
