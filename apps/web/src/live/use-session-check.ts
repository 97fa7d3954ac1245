import { sleep } from "@tabwatch/api/retry";
import { useEffect } from "preact/hooks";
import { useSession } from "../session/use-session.ts";
import { useVisible } from "./use-live.ts";

const checkMs = 1000;

/** Notices a key that is revoked, or replaced in another tab, also on a screen that has no stream. */
export function useSessionCheck() {
  const { check } = useSession();
  const visible = useVisible();
  useEffect(() => {
    if (!visible) return;
    const stop = new AbortController();
    const { signal } = stop;
    (async () => {
      for (; !signal.aborted; await sleep(checkMs, signal)) {
        await check(signal);
      }
    })();
    return () => stop.abort();
  }, [visible]);
}
