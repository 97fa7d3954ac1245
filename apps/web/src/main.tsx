import { render } from "preact";
import { App } from "./app.tsx";
import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/components.css";
import "./styles/tables.css";
import "./styles/charts.css";
import "./styles/actions.css";

const container = document.getElementById("app") as HTMLElement;
container.replaceChildren();
render(<App />, container);
