import { useState } from "preact/hooks";
import { useTitle } from "../base/router.tsx";
import { Logo } from "../components/icons.tsx";
import { isUnauthorized } from "./use-session.ts";

export function SignIn({ problem, signIn }: { problem?: string; signIn: (key: string) => Promise<void> }) {
  const [key, setKey] = useState("");
  const [attempt, setAttempt] = useState<{ pending?: boolean; problem?: string }>({ problem });
  useTitle("Sign in");

  function submit(event: Event) {
    event.preventDefault();
    setAttempt({ pending: true });
    signIn(key.trim().replace(/^bearer\s+/i, "")).catch((error) =>
      setAttempt({ problem: isUnauthorized(error) ? "That key is unknown, expired or revoked." : error.message }),
    );
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <Logo />
        <h1>Sign in to Tabwatch</h1>
        <p class="muted">Open the sign-in link that the server printed when it started, or paste a key.</p>
        <label for="key">Key</label>
        <input
          id="key"
          type="password"
          autocomplete="current-password"
          required
          value={key}
          onInput={(event) => setKey(event.currentTarget.value)}
        />
        {attempt.problem && (
          <p class="problem" role="alert">
            {attempt.problem}
          </p>
        )}
        <button type="submit" class="primary" disabled={attempt.pending}>
          Sign in
        </button>
      </form>
    </main>
  );
}
