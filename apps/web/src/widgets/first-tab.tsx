import { pageSnippet } from "@tabwatch/protocol/constants";
import { useRef, useState } from "preact/hooks";
import { api, root } from "../base/api.ts";
import { demoUrl } from "../base/urls.ts";
import { copy } from "../components/copy.ts";
import { Icon } from "../components/icons.tsx";
import { canDemo, canOperate, useSession } from "../session/use-session.ts";

/** The empty state: how to make a page appear in `room`. */
export function FirstTab({ title, room }: { title: string; room: string }) {
  const session = useSession();
  const operator = canOperate(session);
  const [token, setToken] = useState<string>();
  const [note, setNote] = useState("");
  const code = useRef<HTMLElement>(null);
  const snippet = pageSnippet(session.publicUrl ? `${session.publicUrl}/` : `${root}`, token ?? "TOKEN");

  async function mint() {
    try {
      setToken((await api.createToken(room)).token);
      setNote("This token lasts a day.");
    } catch (error) {
      setNote(`No token was made: ${(error as Error).message}`);
    }
  }

  const copySnippet = async () => setNote(`${await copy(code.current)} The token lasts a day.`);

  return (
    <section class="card padded">
      <h2>{title}</h2>
      <p class="muted">
        Paste this into a page, with a token for room <code>{room}</code>, and its tabs appear here.
        {!operator && " An operator can make the token."}
      </p>
      <pre>
        <code ref={code}>{snippet}</code>
      </pre>
      {operator && (
        <div class="buttons">
          <button type="button" class="primary" onClick={token ? copySnippet : mint}>
            <Icon name={token ? "copy" : "plus"} />
            {token ? "Copy" : "Fill in a token"}
          </button>
          {canDemo(session) && (
            <a class="button" href={demoUrl} target="_blank" rel="noopener">
              Try the demo
            </a>
          )}
          <span class="small muted" aria-live="polite">
            {note}
          </span>
        </div>
      )}
    </section>
  );
}
