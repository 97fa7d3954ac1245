import { sleep } from "@tabwatch/api/retry";
import { useEffect } from "preact/hooks";
import { api } from "../base/api.ts";
import { isUnauthorized, useSession } from "../session/use-session.ts";
import { useVisible } from "./use-live.ts";

const checkMs = 1000;

/** Signs the user out once the key is revoked, also on a screen that has no stream. */
export function useSessionCheck() {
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
