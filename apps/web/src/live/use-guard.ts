import { sleep } from "@tabwatch/api/retry";
import { useEffect } from "preact/hooks";
import { api } from "../base/api.ts";
import { isUnauthorized, useSession } from "../session/use-session.ts";
import { useVisible } from "./use-live.ts";

const checkMs = 1000;

/** Takes the dashboard from a revoked key, also on a screen that has no stream. */
export function useGuard() {
  const { expire } = useSession();
  const visible = useVisible();
  useEffect(() => {
    if (!visible) return;
    const stop = new AbortController();
    const { signal } = stop;
    (async () => {
      for (; !signal.aborted; await sleep(checkMs, signal)) {
        await api.getSession({ signal }).catch((error) => isUnauthorized(error) && expire());
      }
    })();
    return () => stop.abort();
  }, [visible]);
}
