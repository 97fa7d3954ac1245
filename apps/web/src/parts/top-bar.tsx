import { useState } from "preact/hooks";
import { demoUrl, Link, roomsUrl } from "../router.tsx";
import { canOperate, useSession } from "../session/use-session.ts";
import { Logo } from "./icons.tsx";

export function TopBar() {
  const session = useSession();
  const [problem, setProblem] = useState<string>();
  return (
    <header class="top-bar">
      <nav>
        <Link href={roomsUrl} class="brand">
          <Logo />
          Tabwatch
        </Link>
        {canOperate(session) && (
          <a href={demoUrl} target="_blank" rel="noopener">
            Demo
          </a>
        )}
        <span class="role muted">{session.prefix ? `${session.role} of ${session.prefix}` : session.role}</span>
        <button type="button" onClick={() => session.signOut().catch((error) => setProblem(error.message))}>
          Sign out
        </button>
      </nav>
      {problem && (
        <p class="problem" role="alert">
          You are still signed in: {problem}
        </p>
      )}
    </header>
  );
}
