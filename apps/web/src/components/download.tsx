import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

type Props = { href: string; name: string; class?: string; read: () => Promise<Blob>; children: ComponentChildren };

/** Fetches the file itself, because a plain link would send the session's cookie without its proof. */
export function Download({ href, name, class: style, read, children }: Props) {
  const [{ pending, problem }, setAttempt] = useState<{ pending?: boolean; problem?: string }>({});

  async function save(event: MouseEvent) {
    event.preventDefault();
    if (pending) return;
    setAttempt({ pending: true });
    try {
      const url = URL.createObjectURL(await read());
      Object.assign(document.createElement("a"), { href: url, download: name }).click();
      // A tab chose a result's type, so its address must not stay to be opened as a page of this origin.
      setTimeout(URL.revokeObjectURL, 1000, url);
      setAttempt({});
    } catch (error) {
      setAttempt({ problem: (error as Error).message });
    }
  }

  return (
    <>
      <a href={href} class={style} aria-busy={pending} onClick={save}>
        {children}
      </a>
      {problem && (
        <span class="problem" role="alert">
          Nothing was saved: {problem}
        </span>
      )}
    </>
  );
}
