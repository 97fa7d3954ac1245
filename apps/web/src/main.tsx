import { render } from "preact";
import { App } from "./app.tsx";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/parts.css";

const container = document.getElementById("app") as HTMLElement;
container.replaceChildren();
render(<App />, container);
