import { useEffect } from "preact/hooks";
import { pause } from "../live/poll.ts";
import { useVisible } from "../live/use-live.ts";
import { api } from "../server.ts";
import { isUnauthorized, useSession } from "./use-session.ts";

const checkMs = 1000;

/** Takes the dashboard from a revoked key, also on a screen that has no stream. */
export function useGuard() {
  const { expire } = useSession();
  const visible = useVisible();
  useEffect(() => {
    let watching = visible;
    (async () => {
      for (; watching; await pause(checkMs)) {
        await api.getSession().catch((error) => watching && isUnauthorized(error) && expire());
      }
    })();
    return () => {
      watching = false;
    };
  }, [visible]);
}
