import { ApiError, isTransient, retrying, type SessionView } from "@tabwatch/api";
import { roleAllows } from "@tabwatch/protocol/constants";
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { clearTray } from "../actions/entries.ts";
import { api, signIn } from "../base/api.ts";

type SessionState =
  | { name: "checking"; outage?: string }
  | { name: "signed-out"; problem?: string }
  | { name: "signed-in"; session: SessionView };

type Session = SessionView & {
  signOut: () => Promise<void>;
  /** Call it when the server no longer accepts the cookie. */
  expire: () => void;
};

export const SessionContext = createContext<Session | null>(null);
export const useSession = () => useContext(SessionContext) as Session;

export const canOperate = ({ role }: SessionView) => roleAllows(role, "operator");
export const isAdmin = ({ role }: SessionView) => roleAllows(role, "admin");
export const isUnauthorized = (error: unknown) => error instanceof ApiError && error.status === 401;

/** Takes the ticket out of the address, so that it is not left in the history or a copied link. */
function takeTicket(): string | null {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket !== null) history.replaceState(null, "", location.href.replace(/#.*/, ""));
  return ticket;
}

async function enter(ticket: string | null): Promise<SessionState> {
  const spent = "That sign-in link has been used or has expired. Paste a key instead.";
  try {
    const fromTicket = ticket && (await signIn({ ticket }).catch(rethrowIfTransient));
    // A link that is clicked twice is spent, but its cookie still works.
    return { name: "signed-in", session: fromTicket || (await api.getSession()) };
  } catch (error) {
    rethrowIfTransient(error);
    if (!isUnauthorized(error)) return { name: "signed-out", problem: (error as Error).message };
    return { name: "signed-out", problem: ticket === null ? undefined : spent };
  }
}

function rethrowIfTransient(error: unknown): undefined {
  if (isTransient(error)) throw error;
}

export function useSessionState() {
  const [link, setLink] = useState(() => ({ ticket: takeTicket() }));
  const [state, setState] = useState<SessionState>({ name: "checking" });

  // A link pasted into a tab that is already here changes only the fragment.
  useEffect(() => {
    const look = () => {
      const ticket = takeTicket();
      if (ticket !== null) setLink({ ticket });
    };
    look();
    addEventListener("hashchange", look);
    return () => removeEventListener("hashchange", look);
  }, []);

  useEffect(() => {
    const stop = new AbortController();
    const show = (next: SessionState) => stop.signal.aborted || setState(next);
    show({ name: "checking" });
    retrying(() => enter(link.ticket), {
      signal: stop.signal,
      onRetry: ({ message }) => show({ name: "checking", outage: message }),
    }).then(show, (error) => show({ name: "signed-out", problem: error.message }));
    return () => stop.abort();
  }, [link]);

  return {
    state,
    signIn: async (key: string) => setState({ name: "signed-in", session: await signIn({ key }) }),
    async signOut() {
      await api.signOut();
      clearTray();
      setState({ name: "signed-out" });
    },
    expire: () => setState({ name: "signed-out", problem: "Your sign-in has ended. Sign in again." }),
  };
}
