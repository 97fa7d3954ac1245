import { type EventFilter, type Picture, watch } from "@tabwatch/api";
import { useEffect, useState } from "preact/hooks";
import { api } from "../server.ts";
import { isUnauthorized, useSession } from "../session/use-session.ts";

export type Live<Snapshot> = Picture<Snapshot> & {
  /** Why the server will not show this. */
  refusal?: string;
  /** False while the picture is incomplete, or left over from before a pause or an outage. */
  current: boolean;
};

/** What to watch. Keep it the same object between renders: a new one starts over. */
export type Subject<Snapshot> = { load: (signal: AbortSignal) => Promise<Snapshot>; filter: EventFilter };

function useVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const look = () => setVisible(!document.hidden);
    look();
    document.addEventListener("visibilitychange", look);
    return () => document.removeEventListener("visibilitychange", look);
  }, []);
  return visible;
}

export function useLive<Snapshot>(subject: Subject<Snapshot>): Live<Snapshot> {
  const [live, setLive] = useState<Live<Snapshot>>({ current: false });
  const { expire } = useSession();
  const visible = useVisible();

  useEffect(() => {
    setLive((last) => ({ ...last, current: false }));
    // Over HTTP/1.1 a browser has six connections to a host. Hidden pages that kept their streams would
    // take them all, and the beacons of every tab would queue behind them.
    if (!visible) return;
    const stop = new AbortController();
    let frame = 0;
    const paint = (next: Omit<Live<Snapshot>, "current">) => {
      const current = next.snapshot !== undefined && next.events !== undefined && !next.outage;
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() =>
        setLive((last) => ({
          ...next,
          current,
          snapshot: next.snapshot ?? last.snapshot,
          events: next.events ?? last.events,
        })),
      );
    };
    watch(api, { ...subject, onPicture: paint, signal: stop.signal }).catch((error) =>
      isUnauthorized(error) ? expire() : paint({ refusal: error.message }),
    );
    return () => {
      stop.abort();
      cancelAnimationFrame(frame);
    };
  }, [subject, visible]);

  return live;
}
