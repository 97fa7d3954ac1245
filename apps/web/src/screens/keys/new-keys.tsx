// A new key's secret comes once. It is shown above whichever screen is open, and is kept only in this page's memory.
import type { Client } from "@tabwatch/api";
import { shortId } from "@tabwatch/view-model";
import { type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { attempt } from "../../actions/entries.ts";
import { api } from "../../base/api.ts";
import { keysUrl } from "../../base/urls.ts";
import { copy } from "../../components/copy.ts";
import { Icon } from "../../components/icons.tsx";

type KeyRequest = Parameters<Client["createKey"]>[0];
type Made = Awaited<ReturnType<Client["createKey"]>>;
type NewKeyState = { sending: boolean; made?: Made; create: (request: KeyRequest) => Promise<void> };

const NewKeyContext = createContext<NewKeyState | null>(null);
export const useNewKey = () => useContext(NewKeyContext) as NewKeyState;

function Secret({ made: { id, key }, hide }: { made: Made; hide: () => void }) {
  const code = useRef<HTMLElement>(null);
  const [note, setNote] = useState("");
  const copyButton = useRef<HTMLButtonElement>(null);
  // The button that had the focus is gone with its form.
  useLayoutEffect(() => copyButton.current?.focus(), []);
  return (
    <section class="card padded highlight new-key" aria-label="The new key">
      <h2>Copy key {shortId(id)} now: it is shown only once</h2>
      <pre>
        <code ref={code}>{key}</code>
      </pre>
      <div class="buttons">
        <button ref={copyButton} type="button" class="primary" onClick={async () => setNote(await copy(code.current))}>
          <Icon name="copy" />
          Copy
        </button>
        <button type="button" onClick={hide}>
          Done
        </button>
        <span class="small muted" aria-live="polite">
          {note}
        </span>
      </div>
    </section>
  );
}

export function NewKeys({ children }: { children: ComponentChildren }) {
  const [sending, setSending] = useState(false);
  const [made, setMade] = useState<Made>();

  async function create(request: KeyRequest) {
    // The answer would be lost with the page.
    const askFirst = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", askFirst);
    setSending(true);
    setMade(
      (await attempt(`Create a key for the role ${request.role}`, keysUrl, () => api.createKey(request)))?.answer,
    );
    setSending(false);
    removeEventListener("beforeunload", askFirst);
  }

  return (
    <NewKeyContext.Provider value={{ sending, made, create }}>
      {made && <Secret made={made} hide={() => setMade(undefined)} />}
      {children}
    </NewKeyContext.Provider>
  );
}
