import { useCommand, useConnection, useLeader, usePeers, useTab } from "@tabwatch/client/react";
import { useEffect, useState } from "react";

export function Notes() {
  const tab = useTab();
  const connection = useConnection();
  const leads = useLeader();
  const peers = usePeers();
  const [text, setText] = useState("");

  useCommand("read", () => text, { description: "Gives the note." });
  useEffect(() => tab?.unsaved(() => text !== ""), [tab, text]);

  return (
    <main>
      <h1>Notes</h1>
      <p role="status">
        {connection === "connected"
          ? leads
            ? "This tab leads."
            : "This tab follows."
          : (tab?.error?.message ?? connection)}
      </p>
      <textarea aria-label="Note" rows={6} cols={50} value={text} onChange={(event) => setText(event.target.value)} />
      <p>
        <button type="button" disabled={leads} onClick={() => tab?.claim()}>
          Take the lead
        </button>
      </p>
      <h2>Other tabs</h2>
      <ul>
        {peers.map(({ id, user, state, leader }) => (
          <li key={id}>
            {user} is {state}
            {leader && ", and leads"}
          </li>
        ))}
      </ul>
    </main>
  );
}
