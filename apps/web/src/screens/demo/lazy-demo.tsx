import { demoRoom } from "../../base/urls.ts";
import { useChunk } from "../../base/use-chunk.ts";
import { Notice, ReloadButton } from "../../components/notice.tsx";
import { canDemo, canOperate, useSession } from "../../session/use-session.ts";

/** The demo brings the SDK with it, so it is fetched only when it is wanted. */
export function LazyDemo() {
  const session = useSession();
  const chunk = useChunk(() => import("./demo.tsx"));

  if (!canOperate(session)) {
    return (
      <Notice title="The demo needs an operator">
        <p>It makes a token for itself, which your role, {session.role}, cannot do.</p>
      </Notice>
    );
  }
  if (!canDemo(session)) {
    return (
      <Notice title="The demo needs another key">
        <p>
          It runs in the room <code>{demoRoom}</code>, and your key reaches only the rooms under{" "}
          <code>{session.prefix}</code>.
        </p>
      </Notice>
    );
  }
  if (chunk === "failed") {
    return (
      <Notice title="The demo did not load">
        <p>The server may be away, or may have been updated.</p>
        <ReloadButton />
      </Notice>
    );
  }
  return chunk ? <chunk.Demo /> : <p class="boot">Loading…</p>;
}
