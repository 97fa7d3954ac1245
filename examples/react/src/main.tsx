import { TabwatchProvider } from "@tabwatch/client/react";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Notes } from "./notes";

const url = import.meta.env.VITE_TABWATCH_URL ?? "http://127.0.0.1:7420";
const fetchToken = () => fetch("/token").then((response) => response.text());

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <TabwatchProvider url={url} token={fetchToken} room="notes">
      <Notes />
    </TabwatchProvider>
  </StrictMode>,
);
