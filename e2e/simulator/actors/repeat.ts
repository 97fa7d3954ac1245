import { ApiError } from "@tabwatch/server/base/api-error";
import type { Engine } from "@tabwatch/server/engine/engine";
import type { Room } from "../browser/page.ts";

const retryMs = 1000;

/** Sends a request each second until it is answered or refused, as a client that gives up on slow answers does. */
export function repeat<Answer>(
  { stage, server }: Room,
  operation: (engine: Engine) => Promise<Answer>,
  answered?: (answer: Answer) => void,
) {
  let done = false;
  const attempt = () => {
    if (done || stage.over) return;
    server.request(operation).then(
      (answer) => {
        done = true;
        stage.guard(() => answered?.(answer));
      },
      (error) => {
        done ||= error instanceof ApiError && error.status < 500;
      },
    );
    stage.clock.after(retryMs, attempt);
  };
  attempt();
}
